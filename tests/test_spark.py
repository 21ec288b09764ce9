"""The Spark estimator against real Spark in local mode. Skipped without the extra and Java."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from bench import orders

pytest.importorskip("pyspark")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("needs Java", allow_module_level=True)

from pyspark.errors import IllegalArgumentException
from pyspark.ml import Pipeline, PipelineModel, feature
from pyspark.sql import SparkSession

import w2v.spark
from w2v.spark import Word2Vec, vectors_frame

pytestmark = pytest.mark.slow
TEXTS = orders.shuffled(np.random.default_rng(0), 5)
SMALL = {"inputCol": "tokens", "outputCol": "mean", "vectorSize": 16, "minCount": 1, "workers": 1}
LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
CONFIG = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in LOOPBACK.items():
            patch.setenv(name, value)
        warehouse = {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
        builder = SparkSession.builder.master("local[1]").config(map=CONFIG | warehouse)
        with builder.getOrCreate() as session:
            yield session


def frame(spark, texts):
    return spark.createDataFrame([(text,) for text in texts], "tokens array<string>")


def table(vectors):
    return {word: np.array(list(vector), np.float32) for word, vector in vectors.collect()}


def purity(model):
    vectors = table(model.getVectors())
    return orders.purity(np.array([*vectors.values()]), [word.split("/")[0] for word in vectors])


def test_fit_gives_sparks_own_model_with_the_vectors_that_w2v_trains(spark):
    texts = frame(spark, TEXTS)
    model = Word2Vec(**SMALL).setSeed(7).setWindowSize(3).fit(texts)
    same = {"vector_size": 16, "window": 3, "epochs": 1, "min_count": 1, "workers": 1, "seed": 7}
    wv = w2v.Word2Vec(TEXTS, sg=1, hs=1, negative=0, sample=0, **same).wv
    assert type(model) is feature.Word2VecModel and model.getWindowSize() == 3
    vectors = table(model.getVectors())
    np.testing.assert_array_equal([vectors[word] for word in wv.index_to_key], wv.vectors)
    first = model.transform(texts).first()
    np.testing.assert_allclose(first.mean, wv[first.tokens].mean(axis=0), atol=1e-6)
    assert model.findSynonymsArray("0/0", 1)[0][0] == wv.most_similar("0/0")[0][0]


def test_it_is_as_good_as_spark_and_has_its_parameters(spark):
    texts, ours, theirs = frame(spark, TEXTS), Word2Vec(), feature.Word2Vec()
    for param in theirs.params:
        title = param.name[0].upper() + param.name[1:]
        assert hasattr(ours, f"set{title}") and hasattr(ours, f"get{title}")
        if param.name not in ("seed", "inputCol", "outputCol"):
            assert ours.getOrDefault(param.name) == theirs.getOrDefault(param)
    same = {"inputCol": "tokens", "vectorSize": 16, "maxIter": 3, "seed": -5}
    ours, theirs = (purity(each.setParams(**same).fit(texts)) for each in (ours, theirs))
    assert ours > max(0.5, theirs - 0.03)


def test_w2vs_settings_apply_and_its_model_and_a_plain_frame_are_offered(spark, monkeypatch):
    estimator = Word2Vec(inputCol="tokens", minCount=1, negative=3, sg=False).setNsExponent(0.5)
    monkeypatch.setattr(w2v.spark, "_MOST_VALUES", 1000)
    monkeypatch.setattr(w2v.spark, "_BATCH_VALUES", 700)
    with pytest.raises(IllegalArgumentException, match="use train and vectors_frame"):
        estimator.fit(frame(spark, TEXTS))
    model = estimator.train(frame(spark, TEXTS).repartition(3))
    assert (model.negative, model.hs, model.sg, model.ns_exponent) == (3, 0, 0, 0.5)
    assert (model.workers, model.corpus_total_words) == (1, 20 * len(TEXTS))
    plain = vectors_frame(model)
    assert plain.dtypes == [("word", "string"), ("vector", "array<float>")]
    vectors = table(plain)
    assert list(vectors) == model.wv.index_to_key
    np.testing.assert_array_equal([*vectors.values()], model.wv.vectors)


def test_pipelines_come_back_as_they_were_saved(spark, tmp_path):
    lines = spark.createDataFrame([(" ".join(text),) for text in TEXTS[:100]], "line string")
    estimator = Word2Vec(**SMALL, sample=0.01, scratchDir=str(tmp_path / "scratch"))
    stages = [feature.Tokenizer(inputCol="line", outputCol="tokens"), estimator]
    Pipeline(stages=stages).save(str(tmp_path / "unfitted"))
    pipeline = Pipeline.load(str(tmp_path / "unfitted"))
    loaded = pipeline.getStages()[1]
    assert type(loaded) is Word2Vec and loaded.explainParams() == estimator.explainParams()
    fitted = pipeline.fit(lines)
    assert not list((tmp_path / "scratch").rglob("*.parquet"))
    fitted.save(str(tmp_path / "fitted"))
    assert not any(b"w2v." in file.read_bytes() for file in tmp_path.glob("fitted/**/part-*"))
    again = PipelineModel.load(str(tmp_path / "fitted"))
    assert again.transform(lines).collect() == fitted.transform(lines).collect()


def test_missing_rows_and_tokens_are_counted(spark):
    with pytest.warns(UserWarning) as caught:
        model = Word2Vec(**SMALL).train(frame(spark, [["a b", None, "c'"], None, ["", "é", "c'"]]))
    assert sorted(model.wv.index_to_key) == ["a b", "c'", "é"]
    said = " ".join(str(warning.message) for warning in caught)
    assert "2 tokens are missing or empty" in said and "1 of 3 texts are missing" in said


def test_bad_input_is_named(spark):
    with pytest.raises(TypeError, match=r"no parameter 'vector_size'.*vectorSize"):
        Word2Vec(vector_size=8)
    with pytest.raises(IllegalArgumentException, match="inputCol"):
        Word2Vec().fit(frame(spark, [["a"]]))
    with pytest.raises(IllegalArgumentException, match="holds bigint, not array<string>"):
        Word2Vec(inputCol="id").fit(spark.range(1))
    with pytest.raises(IllegalArgumentException, match="minCount"):
        Word2Vec(inputCol="tokens").fit(frame(spark, [["a", "b"]]))


CLIENT = """
from pyspark.ml import Pipeline
from pyspark.sql import SparkSession, is_remote
from w2v.spark import Word2Vec

spark = SparkSession.builder.remote("local[1]").config(map={config}).getOrCreate()
assert is_remote()
texts = spark.createDataFrame([(["cats", "purr", "and", "sleep"],)] * 50, "tokens array<string>")
Pipeline(stages=[Word2Vec(**{small}, negative=2)]).save("unfitted")
pipeline = Pipeline.load("unfitted")
vectors = pipeline.getStages()[0].train(texts).wv.vectors
mean = pipeline.fit(texts).transform(texts).first().mean
assert abs(mean.toArray() - vectors.mean(axis=0)).max() < 1e-6
spark.stop()
"""


def test_it_works_under_spark_connect(tmp_path):
    command = [sys.executable, "-c", CLIENT.format(config=CONFIG, small=SMALL)]
    any_port = {"SPARK_TESTING": "1"}  # The server takes a free port, and the client finds it.
    how = {"cwd": tmp_path, "env": os.environ | LOOPBACK | any_port, "timeout": 240}
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stderr[-3000:]
    assert not list(tmp_path.rglob("*.parquet"))
