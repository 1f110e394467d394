"""The dates and times of SPSS, Stata and SAS, which are plain numbers that only a display format marks."""

import functools
import re
from collections.abc import Callable

import numpy as np

Conversion = Callable[[np.ndarray], np.ndarray]  # from floats, with NaN for what is missing

_DAYS_FROM_1960, _DAYS_FROM_1582 = 3653, 141_428  # to 1970-01-01, from 1960-01-01 and from 1582-10-14
_SECONDS_A_DAY = 86_400


def _typed(counts: np.ndarray, dtype: str) -> np.ndarray:
    missing = np.isnan(counts)
    times = np.where(missing, 0, counts).clip(-9e18, 9e18).astype(np.int64).view(dtype)
    times[missing] = None
    return times


def _durations(values: np.ndarray, per_second: int = 1) -> np.ndarray:
    return _typed(np.round(values * (1_000_000 // per_second)), "m8[us]")


def _instants(values: np.ndarray, days_to_1970: int, per_second: int = 1) -> np.ndarray:
    return _durations(values - days_to_1970 * _SECONDS_A_DAY * per_second, per_second).view("M8[us]")


def _days(values: np.ndarray) -> np.ndarray:
    return _typed(np.floor(values) - _DAYS_FROM_1960, "M8[D]")


def _periods(values: np.ndarray, months: int) -> np.ndarray:
    """The first day of each of these months, quarters or half-years since 1960."""
    return _typed(np.floor(values) * months - 120, "M8[M]").astype("M8[D]")


def _weeks(values: np.ndarray) -> np.ndarray:
    """Stata's year has 52 weeks, the first of which starts on 1 January."""
    years, weeks = np.divmod(np.floor(values), 52)
    return np.asarray(_periods(years, 12) + _typed(7 * weeks, "m8[D]"))


_SAS_DATES = (
    r"DATE|DAY|DOWNAME|JUL(DAY|IAN)|MINGUO|NENGO|MON(NAME|TH|YY)|QTRR?|YEAR|YYMON|PDJUL[GI]|HE?BDATE|HDATE"
    r"|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|WEEK(DATE|DATX|DAY|[UVW])|WORDDAT[EX]|YYWEEK[UVW]"
    r"|(B|E|IS|ND)8601DA|NLDATE[A-Z]*|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
)
_SAS_INSTANTS = (
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)"
    r"|(B|E|IS|ND)8601(D[NTXZ]|LX)|NLDATM[A-Z]*|[A-Z]{3}DFDT"
)
_SAS_DURATIONS = r"TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(B|E|IS|ND)8601(T[MXZ]|LZ)|NLTIM(E|AP)"
_WIDTH = r"\d*\.?\d*"

# By file format: patterns of display formats, of which the first to match decides. Stata's %ty is a plain year.
_FORMATS: dict[str, dict[str, Conversion]] = {
    "sav": {
        rf"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR){_WIDTH}": functools.partial(
            _instants, days_to_1970=_DAYS_FROM_1582
        ),
        rf"[DM]?TIME{_WIDTH}": _durations,
    },
    "sas7bdat": {
        rf"({_SAS_DATES}){_WIDTH}": _days,
        rf"({_SAS_INSTANTS}){_WIDTH}": functools.partial(_instants, days_to_1970=_DAYS_FROM_1960),
        rf"({_SAS_DURATIONS}){_WIDTH}": _durations,
    },
    "dta": {
        r"%-?t[cC](HH|Hh|hH|hh|MM|mm|SS|ss|\.s+|[aApP]\.?[mM]\.?|[:_+])+": functools.partial(
            _durations, per_second=1000
        ),
        r"%-?t[cC].*": functools.partial(_instants, days_to_1970=_DAYS_FROM_1960, per_second=1000),
        r"%-?t?d.*": _days,
        r"%-?tw.*": _weeks,
        r"%-?tm.*": functools.partial(_periods, months=1),
        r"%-?tq.*": functools.partial(_periods, months=3),
        r"%-?th.*": functools.partial(_periods, months=6),
    },
}


@functools.lru_cache(256)
def conversion(file_format: str, display_format: str | None) -> Conversion | None:
    """What makes times of a column's numbers, if its display format says that they are times."""
    shown = (display_format or "") if file_format == "dta" else (display_format or "").upper()
    return next((way for pattern, way in _FORMATS[file_format].items() if re.fullmatch(pattern, shown)), None)
