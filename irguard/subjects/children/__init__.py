"""Makes what a child process does on the emulated card count in its parent.

A fork inherits the card, and a Python subprocess gets one like it. Each writes its log into a folder as it goes, and
the parent reads that folder before it judges. So neither a child's exit status nor how it ends matters.
"""
