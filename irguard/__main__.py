"""The program. It imports nothing before it can answer Ctrl-C."""

import sys


def main() -> int:
    try:
        from irguard import interrupts

        interrupts.exit_at_once()
    except KeyboardInterrupt:
        print("irguard: interrupted", file=sys.stderr)
        return 130
    from irguard import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
