# The public names. Type checkers read this file, and so does lazy_loader in __init__.py.
from .envs import parallel_env as parallel_env
from .errors import InputError as InputError
from .experiments.capacity import capacity as capacity
from .experiments.comparisons.compare import compare as compare
from .experiments.datasets.dataset import dataset as dataset
from .experiments.predict import predict as predict
from .experiments.runs.result import Result as Result
from .experiments.runs.run import run as run
from .experiments.runs.timeline import timeline as timeline
from .experiments.sweeps.loading import deploy as deploy
from .experiments.sweeps.loading import load as load
from .experiments.trees import apply_tree as apply_tree
from .experiments.trees import train_policy as train_policy
from .experiments.trees import train_tree as train_tree
from .experiments.validations.validate import validate as validate
from .mac.rate_control.base import RateControl as RateControl
from .phy.airtime import airtime_ns as airtime_ns
from .scenario.schema import Scenario as Scenario

__version__: str
