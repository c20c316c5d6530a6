import re
from collections.abc import Iterator

from policies.model.pod.confinement import confinements, sets_images_later
from policies.model.repository import Model
from policies.patterns import lazy_pattern
from policies.rule import Example, Finding, Rule, example_pod
from policies.wording import shown

_HOST = r"(?:localhost|[A-Za-z\d-]+(?:\.[A-Za-z\d-]+)+|[A-Za-z\d-]+(?=:)|\[[\da-fA-F:]+\])(?::\d+)?/"
_PART = r"[a-z\d]++(?:(?:__|[._]|-++)[a-z\d]++)*+"
_DIGEST = r"@sha(?:256:[a-f\d]{64}|384:[a-f\d]{96}|512:[a-f\d]{128})"
_REFERENCE = lazy_pattern(rf"(?:{_HOST})?{_PART}(?:/{_PART})*(?::\w[\w.-]{{0,127}})?(?:{_DIGEST})?", re.A)
# What a person or a tool out of sight is meant to replace.
_PLACEHOLDER = lazy_pattern(
    r"(?:[A-Z]{2}[_-][A-Z]{2}|IMAGE|REGISTRY|PROJECT|REPO|USER|ACCOUNT|OWNER|ORG|REGION|NAME|TODO|(?i:your|replace|"
    r"change-?me|placeholder))[^:]*(?:/|$|:[^/]*$)|[$\[{<%*#]|\.\.\.|^[^a-z]*$|^[A-Z_]+/|@sha256:\D*$"
)
_FAULTS = (
    (r"://", "begins with a scheme", "Leave the scheme out."),
    (r"[:@]$|:@", "has an empty tag", "Give the tag a value, wherever it is filled in."),
    (r"^[/:]|//|/:|/$", "has an empty part", "Give the registry and the name a value, wherever they are filled in."),
    (r"(?:^|/)[^:/.]*[A-Z][^:/]*(?:/|$|:[^/]*$)", "has capitals in its name", "Write the name in lower case."),
    (r"@", "has an ill-formed digest", "Write `@sha256:` and all 64 digits, or give a tag after `:`."),
    (r"", "is no `registry/name:tag`", "A tag holds only letters, digits, `_`, `.` and `-`, and there is one at most."),
)


def check(model: Model) -> Iterator[Finding]:
    invalid = [
        (one, image)
        for one in confinements(model)
        # The API server itself refuses an empty name, and blanks around one.
        if (text := (image := one.container["image"]).text) and text == text.strip() and not _REFERENCE.fullmatch(text)
        if not one.is_unknown(image) and not _PLACEHOLDER.search(text[:500])
    ]
    for one, image in invalid if invalid and not sets_images_later(model) else ():
        fault, fix = next(words for pattern, *words in _FAULTS if re.search(pattern, image.text[:500]))
        environment = one.topology.destination.environment
        # A chart's defaults leave the image to whoever installs it.
        if "empty" not in fault or environment.is_deployed or not (environment.sources and environment.sources.charts):
            yield Finding(
                f"the image {shown(image.text)} of {one.name} {fault}, so the kubelet cannot pull it",
                fix,
                one.process.subject,
                (image.at,),
            )


RULE = Rule(
    "wiring/invalid-image-name",
    "error",
    "An image name that the API server takes and the kubelet cannot use",
    "The API server does not parse `image`. Capitals in the name, an empty tag, a `/` or `+` in the tag, a scheme or "
    "a short digest leave the Pod in InvalidImageName. Placeholders are left alone.",
    Example("k8s/web.yaml", example_pod("image: ghcr.io/Acme/web:1"), example_pod("image: ghcr.io/acme/web:1")),
    check,
)
