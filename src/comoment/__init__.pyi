# The public names. `__init__.py` reads this file to learn where each one is.
from . import sklearn as sklearn
from . import worked as worked
from ._api.cca import cca as cca
from ._api.moments import describe as describe
from ._api.moments import moments as moments
from ._api.regress import compare as compare
from ._api.regress import regress as regress
from ._api.summaries import load as load
from ._api.summarize import summarize as summarize
from ._cca.grouped import GroupedCCA as GroupedCCA
from ._cca.result import CCA as CCA
from ._design.description import Description as Description
from ._errors import ComomentError as ComomentError
from ._hypothesis import HypothesisTest as HypothesisTest
from ._moments.summary import Moments as Moments
from ._regression.compare import Comparison as Comparison
from ._regression.diagnostics import Diagnostics as Diagnostics
from ._regression.grouped import GroupedRegression as GroupedRegression
from ._regression.interpret.contrasts import Contrasts as Contrasts
from ._regression.interpret.importance import Importance as Importance
from ._regression.interpret.term_tests import TermTests as TermTests
from ._regression.result import Regression as Regression
from ._regression.several import MultiRegression as MultiRegression
from ._sources.files import file as file
from ._sources.sql import sql as sql
from ._stats.printed.read import read_stats as read_stats
from ._stats.stated import from_stats as from_stats
from ._stats.summary import SummaryStats as SummaryStats

__version__: str
