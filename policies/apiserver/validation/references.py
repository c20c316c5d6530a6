"""Names that stand for something defined elsewhere in the same object."""

from assertions.names import nearest
from policies.model.node import Path
from policies.model.submission import Problem, field_name
from policies.wording import listed, shown


def undefined(path: Path, name: str, what: str, known: dict[str, Path], home: Path) -> Problem:
    """A name that must be one of `known`, which are defined in the list at `home`."""
    meant = nearest(name, known)
    there = f"there is only {listed(list(known)[:8], 'and')}" if known else "there is none"
    # A name that is not plain may be a placeholder for this one.
    near = [one for one in known if one == meant or not (one.replace("-", "").isalnum() and one.islower())]
    return Problem(
        path,
        f"names the {what} {shown(name)}, but {there}",
        f"Write `{meant}`." if meant else f"Add it to `{field_name(home)}`, or name one that is there.",
        others=tuple(known[one] for one in near or list(known)[:3]) or (home,),
        rests_on_absence=True,
    )
