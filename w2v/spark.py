"""Spark's `Word2Vec`, trained by w2v on the driver. It needs the extra `spark`."""

import json
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from w2v._system.checks import needs_extra
from w2v._system.cpu_budget import cpu_budget
from w2v._system.messages import Message, as_argument, warn
from w2v._training.config import SETTINGS
from w2v.corpus._tables.column import TextColumn
from w2v.models import word2vec
from w2v.models.callbacks import CallbackAny2Vec

with needs_extra("spark", "w2v.spark"):
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyspark.errors import IllegalArgumentException
    from pyspark.ml import Estimator
    from pyspark.ml.feature import Word2VecModel
    from pyspark.ml.param import Param, Params, TypeConverters
    from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
    from pyspark.sql import DataFrame, SparkSession, is_remote

__all__ = ["Word2Vec", "Word2VecModel", "vectors_frame"]

_MOST_VALUES = 2**31 - 1  # Spark's model keeps its vectors in one Java array.
_BATCH_VALUES = 1 << 22


class _SparkParam(NamedTuple):
    """A parameter of Spark's estimator, and the setting of w2v that it stands for, if any."""

    kind: type
    default: float | None = None
    setting: str | None = None


_SPARK = {
    "vectorSize": _SparkParam(int, 100, "vector_size"),
    "windowSize": _SparkParam(int, 5, "window"),
    "minCount": _SparkParam(int, 5, "min_count"),
    "maxIter": _SparkParam(int, 1, "epochs"),
    "stepSize": _SparkParam(float, 0.025, "alpha"),
    "seed": _SparkParam(int, 1, "seed"),
    "numPartitions": _SparkParam(int, 1),
    "maxSentenceLength": _SparkParam(int, 1000),
    "inputCol": _SparkParam(str),
    "outputCol": _SparkParam(str),
}
_SPARK_NAMES = {param.setting: name for name, param in _SPARK.items() if param.setting}
# Spark has no parameter for these settings, so they keep w2v's names.
_OWN = [
    name
    for name, setting in SETTINGS.items()
    if setting.group in ("model", "vocabulary", "running") and name not in _SPARK_NAMES
]


class Word2Vec(Estimator, DefaultParamsReadable, DefaultParamsWritable):
    """A stand-in for `pyspark.ml.feature.Word2Vec`, whose `fit` returns Spark's own model.

    The column streams to this Python process, which trains on all its cores. By default the
    algorithm is Spark's: skip-gram with hierarchical softmax, and no subsampling. Missing rows and
    missing or empty tokens are left out, and a warning counts them.

    Args:
        **params: Spark's own, each with its `set` and `get` method: `vectorSize`, `windowSize`,
            `minCount`, `maxIter`, `stepSize`, `seed`, `inputCol` and `outputCol`. `numPartitions`
            and `maxSentenceLength` have no effect, since one machine trains on whole texts.
            Beside them, the other settings of `w2v.Word2Vec`, such as `negative`, `sample` and
            `workers`. A `negative` turns hierarchical softmax off, unless `hs` is given too.
            `scratchDir` is a folder that all of Spark's machines can reach, through which the
            vectors are handed back. On a cluster it is the warehouse by default.
    """

    def __init__(self, **params: Any) -> None:
        super().__init__()
        defaults = {name: param.default for name, param in _SPARK.items() if param.default}
        self._setDefault(**defaults, outputCol=f"{self.uid}__output")
        self.setParams(**params)

    def setParams(self, **params: Any) -> "Word2Vec":
        """Set any of the constructor's `params`, and return this estimator."""
        if unknown := [name for name in params if not self.hasParam(name)]:
            known = ", ".join(param.name for param in self.params)
            raise TypeError(f"Word2Vec has no parameter {unknown[0]!r}. It has: {known}.")
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def train(self, dataset: DataFrame) -> word2vec.Word2Vec:
        """Train on `dataset` as `fit` does, and return w2v's model, which may be of any size."""
        return self._train(dataset, [])

    def _fit(self, dataset: DataFrame) -> Word2VecModel:
        return self.toSparkModel(self._train(dataset, [_SizeCheck()]), dataset.sparkSession)

    def toSparkModel(
        self, model: word2vec.Word2Vec, spark: SparkSession | None = None
    ) -> Word2VecModel:
        """Return Spark's model with the vectors of a w2v `model`, and this estimator's columns.

        The result belongs to the session `spark`, or else to the active one.
        """
        _check_size(model)
        spark, values = spark or SparkSession.active(), self._values()
        params = {name: values[name] for name in _SPARK if name in values}
        metadata = {
            "class": "org.apache.spark.ml.feature.Word2VecModel",
            "timestamp": int(1000 * time.time()),
            "sparkVersion": spark.version,
            "uid": self.uid,
            "paramMap": params | {"vectorSize": model.wv.vector_size},
            "defaultParamMap": {},
        }
        # Loading is the only public way to make Spark's model from vectors.
        with _scratch(spark, values.get("scratchDir")) as folder:
            line = spark.sql("SELECT ? AS value", args=[json.dumps(metadata)])
            line.write.text(f"{folder}/metadata")
            vectors_frame(model, spark).write.parquet(f"{folder}/data")
            if spark.read.parquet(f"{folder}/data").count() != len(model.wv):
                raise OSError(f"Spark's machines do not all see {folder}. Set scratchDir.")
            return Word2VecModel.read().session(spark).load(folder)

    def _values(self) -> dict[str, Any]:
        return {param.name: value for param, value in self.extractParamMap().items()}

    def _train(self, dataset: DataFrame, callbacks: list[CallbackAny2Vec]) -> word2vec.Word2Vec:
        values = self._values()
        if "inputCol" not in values:
            raise IllegalArgumentException("Name the column of tokens as inputCol.")
        texts = dataset.select(values["inputCol"]).toDF("tokens")
        if (kind := texts.dtypes[0][1]) != "array<string>":
            raise IllegalArgumentException(
                f"The column {values['inputCol']!r} holds {kind}, not array<string>. "
                "Split it with Tokenizer, or cast it."
            )
        settings: dict[str, Any] = {"sg": 1, "negative": 0, "sample": 0}  # Spark trains this way.
        settings |= {"hs": int(not values.get("negative")), "workers": _cores(dataset.sparkSession)}
        settings |= {setting: values[name] for setting, name in _SPARK_NAMES.items()}
        settings |= {name: values[name] for name in _OWN if name in values}
        settings["seed"] %= 2**32  # Spark allows a negative seed.
        corpus = TextColumn(_batches(texts), "tokens")
        try:
            return word2vec.Word2Vec(corpus, **settings, callbacks=callbacks)
        except (ValueError, RuntimeError) as error:
            if not (error.args and isinstance(message := error.args[0], Message)):
                raise
            raise IllegalArgumentException(message.for_shell(_as_param)) from error


def _as_param(name: str, value: str | None) -> str:
    """Spell a setting by Spark's name for it, if it has one."""
    return as_argument(_SPARK_NAMES.get(name, name), value)


def _add_param(name: str, kind: type, about: str) -> None:
    """Give the estimator a parameter, with a `set` and a `get` method as in Spark."""
    converters: dict[type, Callable[[Any], Any]] = {
        int: TypeConverters.toInt,
        bool: lambda value: TypeConverters.toInt(int(value) if isinstance(value, bool) else value),
        float: TypeConverters.toFloat,
        str: TypeConverters.toString,
    }
    title = "".join(part[0].upper() + part[1:] for part in name.split("_"))
    setattr(Word2Vec, name, Param(Params._dummy(), name, about, converters[kind]))
    setattr(Word2Vec, f"set{title}", lambda self, value: self.setParams(**{name: value}))
    setattr(Word2Vec, f"get{title}", lambda self: self.getOrDefault(name))


for _name, (_kind, _, _own) in _SPARK.items():
    _add_param(_name, _kind, SETTINGS[_own].help if _own else "as in Spark's Word2Vec")
for _name in _OWN:
    _add_param(_name, SETTINGS[_name].kind, SETTINGS[_name].help)
_add_param("scratchDir", str, "a folder that all of Spark's machines can reach")


def vectors_frame(model: word2vec.Word2Vec, spark: SparkSession | None = None) -> DataFrame:
    """Return a plain DataFrame of `word` and `vector`, an array of floats, commonest word first.

    Args:
        model: A w2v model, such as `Word2Vec.train` returns.
        spark: The session, if not the active one.
    """
    words, vectors, size = model.wv.index_to_key, model.wv.vectors, model.wv.vector_size
    batches, step = [], max(1, _BATCH_VALUES // size)
    for start in range(0, len(words), step):
        values = vectors[start : start + step].ravel()
        lists = pa.ListArray.from_arrays(np.arange(0, len(values) + 1, size), values)
        batches.append(pa.record_batch({"word": words[start : start + step], "vector": lists}))
    return (spark or SparkSession.active()).createDataFrame(pa.Table.from_batches(batches))


def _check_size(model: word2vec.Word2Vec) -> None:
    if model.wv.vectors.size > _MOST_VALUES:
        raise IllegalArgumentException(
            f"Spark's model cannot hold {len(model.wv):,} vectors of size "
            f"{model.wv.vector_size}. Raise minCount, or use train and vectors_frame."
        )


class _SizeCheck(CallbackAny2Vec):
    def on_train_begin(self, model: word2vec.Word2Vec) -> None:
        _check_size(model)


def _batches(texts: DataFrame) -> Iterator[pa.RecordBatch]:
    """Yield the column's Arrow batches in order, holding two partitions at most."""

    # A nested function is pickled with its code, so the executors need no w2v.
    def pack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        for batch in batches:
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
                writer.write(batch)
            yield pa.record_batch({"packed": [sink.getvalue().to_pybytes()]})

    missing, options = 0, pa.ipc.IpcReadOptions(use_threads=False)
    for row in texts.mapInArrow(pack, "packed binary").toLocalIterator(prefetchPartitions=True):
        for batch in pa.ipc.open_stream(pa.py_buffer(row.packed), options=options):
            tokens = batch["tokens"].flatten()
            missing += tokens.null_count + pc.equal(tokens, "").true_count
            yield batch
    if missing:
        warn(f"{missing:,} tokens are missing or empty, and are left out.")


def _master(spark: SparkSession) -> str:
    """Return Spark's master, or nothing if this process is only a client of it."""
    return "" if is_remote() else spark.conf.get("spark.master") or ""


def _cores(spark: SparkSession) -> int | None:
    """Return the cores of `local[N]`, within the CPU budget. None leaves it to that budget."""
    local = re.fullmatch(r"local(?:\[(\d+).*)?", _master(spark))
    return min(int(local[1] or 1), cpu_budget().count) if local else None


@contextmanager
def _scratch(spark: SparkSession, parent: str | None) -> Iterator[str]:
    """Give a temporary folder that Spark can reach, for a `with` block."""
    if parent is None and re.fullmatch(r"local(\[.*)?", _master(spark)):
        with tempfile.TemporaryDirectory() as folder:
            yield f"file:{folder}"
        return
    folder = f"{parent or spark.conf.get('spark.sql.warehouse.dir')}/w2v-{uuid.uuid4().hex}"
    try:
        yield folder
    finally:  # A session cannot delete a folder, but it can replace what is in it.
        spark.range(0).write.mode("overwrite").json(folder)
