"""Writes policies/tables/time-zones.txt: the names in this machine's tz database, added to those already there."""

from pathlib import Path
from zoneinfo import available_timezones

TABLE = Path(__file__).parent.parent / "policies/tables/time-zones.txt"

if __name__ == "__main__":
    known = TABLE.read_text().split() if TABLE.exists() else []
    TABLE.write_text("\n".join(sorted({*known, *available_timezones()} - {"localtime"})) + "\n")
