"""What can be wrong with an audio file, told by code that does not know the file's name."""


class Fault(Exception):
    """The cause, worded to follow the file's name and a colon."""


class Truncated(Fault):
    def __init__(self, evidence: str) -> None:
        super().__init__(f"the file is truncated: {evidence}")


class Joined(Fault):
    def __init__(self) -> None:
        super().__init__("holds several files joined end to end, headers and all; split it")


class Unreadable(Fault):
    def __init__(self, library_says: str) -> None:
        super().__init__(
            f"cannot be read ({library_says.rstrip('.')}). It is truncated, damaged, not audio, "
            "or in a format to convert with the program that made it"
        )
