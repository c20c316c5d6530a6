"""The regions of AWS, Google Cloud and Azure, and the variables that choose one."""

import re
from typing import NamedTuple

_SIDES = "north|south|east|west|central"
_AWS = rf"(?:us|eu|ap|sa|ca|me|af|il|mx|cn)(?:-gov)?-(?:{_SIDES}){{1,2}}-\d"
_GOOGLE = rf"(?:us|europe|asia|australia|me|africa|(?:north|south)america)-(?:{_SIDES}){{1,2}}\d+"
_PLACES = "us|europe|asia|india|uk|japan|australia|canada|france|germany|sweden|norway|switzerland|korea|brazil|uae"
_AZURE = rf"(?:(?:{_SIDES})+(?:{_PLACES})|(?:{_PLACES})(?:{_SIDES})+)\d?"
# A zone stands for its region.
_REGIONS = {"AWS": rf"({_AWS})[a-f]?", "Google Cloud": rf"({_GOOGLE})(?:-[a-f])?", "Azure": rf"({_AZURE})"}
# The regions that host names and ARNs hold. The accounts left out are Amazon's own, for EKS add-ons and for ML images.
_EMBEDDED = (
    rf"(?<!602401143452)(?<!763104351884)\.dkr\.ecr\.({_AWS})\.|\barn:aws[\w-]*:[\w-]+:({_AWS}):"
    rf"|(?<!\.ecr)\.({_AWS})\.(?:\w+\.)?amazonaws\.com|\b({_GOOGLE})-docker\.pkg\.dev/(?!google|cloud)"
)
_GLOBAL_SERVICES = (
    r"cloudfront|ecr[-_]?public|public\.ecr|route-?53|global-?accelerator|billing|budgets|cost-?explorer|edge"
    r"|(?<![\w-])(?:client-)?(?:acm|iam|ce|cur|pricing|organizations|waf(?:v2)?|shield|support|health)(?![\w-])"
)

REGION_VARIABLES = (
    *("AWS_REGION", "AWS_DEFAULT_REGION", "CDK_DEFAULT_REGION", "AMAZON_REGION", "AWS_REGION_NAME"),
    *("GCP_REGION", "GOOGLE_REGION", "GOOGLE_CLOUD_REGION", "GOOGLE_CLOUD_LOCATION", "GCLOUD_REGION", "GKE_REGION"),
    *("CLOUDSDK_COMPUTE_REGION", "CLOUDSDK_RUN_REGION", "CLOUDSDK_COMPUTE_ZONE", "GCP_ZONE", "GKE_ZONE"),
    *("AZURE_LOCATION", "AZURE_REGION", "AZURE_DEFAULTS_LOCATION", "ARM_LOCATION", "REGION"),
)


class Region(NamedTuple):
    cloud: str
    name: str


def region_named(text: str) -> Region | None:
    for cloud, pattern in _REGIONS.items():
        if found := re.fullmatch(pattern, text.replace(" ", "").lower()):
            return Region(cloud, found[1])
    return None


def region_within(text: str) -> Region | None:
    """The region of a host name or an ARN in `text`."""
    may_hold_one = ("aws" in text and ("." in text or ":" in text)) or "pkg.dev" in text
    found = re.search(_EMBEDDED, text) if may_hold_one else None
    return region_named(found[found.lastindex or 0]) if found else None


def is_global_service(text: str) -> bool:
    """Whether `text` names a service that lives in one region only, or a certificate for one."""
    return bool(re.search(_GLOBAL_SERVICES, text.lower()))
