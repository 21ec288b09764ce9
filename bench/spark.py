"""The whole `fit` of w2v's Spark estimator beside Spark's own, on the same cores and cached rows.

Spark's is run on one partition, which scores best, and on one for each core, which is fastest.
"""

import argparse
import time
from types import SimpleNamespace

import numpy as np
from corpus import default_corpus
from pyspark.ml import feature
from pyspark.sql import SparkSession, functions
from train import word_quality

import w2v.spark


def vectors_of(model):
    words, vectors = zip(*model.getVectors().collect(), strict=True)
    return dict(zip(words, (vector.toArray() for vector in vectors), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus")
    parser.add_argument("--cores", type=int, default=w2v.cpu_budget().count)
    options = parser.parse_args()
    builder = SparkSession.builder.master(f"local[{options.cores}]")
    builder.config(map={"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"})
    builder.config(map={"spark.driver.memory": "6g", "spark.ui.enabled": False})
    spark = builder.config("spark.ui.showConsoleProgress", False).getOrCreate()
    lines = spark.read.text(str(options.corpus or default_corpus()))
    texts = lines.select(functions.split("value", " ").alias("tokens")).cache()
    counts = texts.select(functions.explode("tokens").alias("word")).groupBy("word").count()
    by_count = [row.word for row in counts.sort(functions.desc("count"), "word").collect()]
    estimators = {
        "w2v": w2v.spark.Word2Vec(),
        "Spark, one partition": feature.Word2Vec(),
        f"Spark, {options.cores} partitions": feature.Word2Vec(numPartitions=options.cores),
    }
    seconds = {}
    for name, estimator in estimators.items():
        estimator.setParams(inputCol="tokens", seed=1).fit(texts.limit(2000))  # warms the JVM up
        start = time.perf_counter()
        model = estimator.fit(texts)
        seconds[name], vectors = time.perf_counter() - start, vectors_of(model)
        words = [word for word in by_count if word in vectors]
        table = np.array([vectors[word] for word in words])
        wv = SimpleNamespace(index_to_key=words, vectors=table, vector_size=table.shape[1])
        quality = ", ".join(f"{k} {v:.3f}" for k, v in word_quality(SimpleNamespace(wv=wv)).items())
        ratio = seconds[name] / seconds["w2v"]
        print(f"{name}: {seconds[name]:.1f} s, {ratio:.1f} times w2v's; {quality}", flush=True)


if __name__ == "__main__":
    main()
