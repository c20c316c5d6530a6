"""Timestamps and durations, in nanoseconds."""

from datetime import UTC, datetime, timedelta

from policies.apiserver.cel import engine
from policies.apiserver.cel.library.table import Body, provide
from policies.apiserver.cel.outcomes import Failure, Undecided
from policies.apiserver.cel.values import Duration, Timestamp, as_int
from policies.patterns import lazy_pattern

SECOND = 10**9
UNITS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": SECOND}
UNITS |= {"m": 60 * SECOND, "h": 3600 * SECOND}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST, _LAST = -62_135_596_800, 253_402_300_799  # the years 1 to 9999, in seconds
_TERM = rf"(?=\.?[0-9])([0-9]{{0,30}}+)(?:\.([0-9]{{0,30}}+))?({'|'.join(sorted(UNITS, key=len, reverse=True))})"
_TERMS, _DURATION = lazy_pattern(_TERM), lazy_pattern(rf"[-+]?(?:0|(?:{_TERM})+)")
_TIMESTAMP = lazy_pattern(r"(?a)(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:[.,](\d+))?(Z|[-+]\d\d:\d\d)")
_DATE_FIELDS = ("FullYear", "Month", "DayOfYear", "DayOfMonth", "Date", "DayOfWeek")
_CLOCK_FIELDS = {"Hours": "h", "Minutes": "m", "Seconds": "s", "Milliseconds": "ms"}


def duration(text: str) -> Duration:
    if not _DURATION.fullmatch(text):
        raise Failure("type conversion error from string to duration")
    terms = _TERMS.findall(text)
    nanos = sum(int(whole + fraction) * UNITS[unit] // 10 ** len(fraction) for whole, fraction, unit in terms)
    return _span(-nanos if text.startswith("-") else nanos)


def timestamp(text: str) -> Timestamp:
    try:
        if found := _TIMESTAMP.fullmatch(text):
            seconds = (datetime.fromisoformat(found[1] + found[3]) - _EPOCH) // timedelta(seconds=1)
            return _moment(seconds * SECOND + int((found[2] or "")[:9].ljust(9, "0")))
    except ValueError:
        pass
    raise Failure("type conversion error from string to timestamp")


def duration_text(span: Duration) -> str:
    return f"{'-' * (span.nanos < 0)}{abs(span.nanos) // SECOND}{_fraction(abs(span.nanos))}s"


def timestamp_text(moment: Timestamp) -> str:
    whole = _EPOCH + timedelta(seconds=moment.nanos // SECOND)
    return f"{whole.isoformat().removesuffix('+00:00')}{_fraction(moment.nanos)}Z"


def _fraction(nanos: int) -> str:
    return f".{nanos % SECOND:09}".rstrip("0").rstrip(".")


def _span(nanos: int) -> Duration:
    return Duration(as_int(nanos))


def _moment(nanos: int) -> Timestamp:
    if not _FIRST <= nanos // SECOND <= _LAST:
        raise Failure("timestamp overflow")
    return Timestamp(nanos)


def _field(name: str) -> Body:
    def read(moment: Timestamp, zone: str = "+00:00") -> int:
        try:
            return int(engine.run(f"timestamp(a[0]).get{name}(a[1])", timestamp_text(moment), zone))
        except Failure:
            raise Undecided("it names a time zone that this machine does not know") from None

    return read


def _counted_in(unit: int) -> Body:
    return lambda span: abs(span.nanos) // unit * (-1 if span.nanos < 0 else 1)


provide(
    {
        "duration(string) -> duration": duration,
        "timestamp(string) -> timestamp": timestamp,
        "timestamp(int) -> timestamp": lambda seconds: _moment(seconds * SECOND),
        "int(timestamp) -> int": lambda moment: moment.nanos // SECOND,
        "int(duration) -> int": lambda span: span.nanos,
        "string(timestamp) -> string": timestamp_text,
        "string(duration) -> string": duration_text,
        "_+_(duration, duration) -> duration": lambda left, right: _span(left.nanos + right.nanos),
        "_+_(timestamp, duration) -> timestamp": lambda left, right: _moment(left.nanos + right.nanos),
        "_+_(duration, timestamp) -> timestamp": lambda left, right: _moment(left.nanos + right.nanos),
        "_-_(duration, duration) -> duration": lambda left, right: _span(left.nanos - right.nanos),
        "_-_(timestamp, timestamp) -> duration": lambda left, right: _span(left.nanos - right.nanos),
        "_-_(timestamp, duration) -> timestamp": lambda left, right: _moment(left.nanos - right.nanos),
        **{
            f".get{name}(timestamp{zone})": _field(name)
            for name in (*_DATE_FIELDS, *_CLOCK_FIELDS)
            for zone in ("", ", string")
        },
        **{f".get{name}(duration)": _counted_in(UNITS[unit]) for name, unit in _CLOCK_FIELDS.items()},
    }
)
