"""Where the lanes that part at a branch come together again."""

from irguard.ir import Function


def rejoining_blocks(function: Function) -> dict[str, str | None]:
    """Each block's immediate post-dominator; None where its paths meet only by ending."""
    labels = list(function.blocks)
    bit = {label: 1 << index for index, label in enumerate(labels)}
    everything = (1 << len(labels)) - 1
    after = dict.fromkeys(labels, everything)
    changed = True
    while changed:
        changed = False
        for label in reversed(labels):
            successors = function.blocks[label][-1].labels
            common = everything if successors else 0
            for successor in successors:
                common &= after[successor]
            changed |= after[label] != common | bit[label]
            after[label] = common | bit[label]
    by_post_dominators = {blocks: label for label, blocks in after.items()}
    return {label: by_post_dominators.get(after[label] & ~bit[label]) for label in labels}
