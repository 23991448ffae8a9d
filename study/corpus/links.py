"""Sets of names that turn out to stand for one thing."""


class Links:
    """A union-find. Each set goes by its alphabetically first name, whatever the order of joins.

    >>> links = Links()
    >>> links.join("c", "b")
    >>> links.join("a", "c")
    >>> links.first("b"), links.first("z")
    ('a', 'z')
    """

    def __init__(self) -> None:
        self._earlier: dict[str, str] = {}

    def join(self, one: str, other: str) -> None:
        first, second = sorted([self.first(one), self.first(other)])
        if first != second:
            self._earlier[second] = first

    def first(self, name: str) -> str:
        passed = []
        while name in self._earlier:
            passed.append(name)
            name = self._earlier[name]
        self._earlier.update(dict.fromkeys(passed, name))  # so the next look-up is one step
        return name
