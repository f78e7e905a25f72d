package org.apache.mxnet

import org.junit.jupiter.api.Assertions.{assertArrayEquals, assertTrue}
import org.junit.jupiter.api.Test

class MetricTest extends Checks:
  private def scores =
    vector(0.5f, 0.3f, 0.2f, 0.1f, 0.6f, 0.3f, 0.7f, 0.1f, 0.2f).reshape(Shape(3, 3))

  private def gives(metric: EvalMetric, label: NDArray, pred: NDArray, values: Double*): Unit =
    metric.update(Vector(label), Vector(pred))
    assertArrayEquals(values.map(_.toFloat).toArray, metric.get._2, 1e-5f)

  @Test def ofClasses(): Unit =
    val labels = vector(0, 2, 1)
    gives(Accuracy(), labels, scores, 1.0 / 3)
    gives(Accuracy(axis = 0), vector(2, 1, 0), scores, 2.0 / 3)
    gives(Accuracy(), labels, vector(0, 2, 2), 2.0 / 3)
    gives(TopKAccuracy(2), labels, scores, 2.0 / 3)
    gives(TopKAccuracy(5), labels, scores, 1)
    gives(Perplexity(), labels, scores, math.cbrt(1 / (0.5 * 0.3 * 0.1)))
    gives(Perplexity(Some(-1)), vector(0, 2, -1), scores, math.sqrt(1 / (0.5 * 0.3)))
    gives(F1(), vector(1, 1, 0), scores, 2.0 / 3)
    refuses("two classes")(gives(F1(), labels, scores))
    refuses("labels of shape (2)")(gives(Accuracy(), vector(0, 1), scores))

  @Test def ofNumbers(): Unit =
    val all = CompositeEvalMetric().add(MAE()).add(MSE()).add(RMSE())
    all.add(CustomMetric((label, pred) => (pred - label).toArray.max, "worst"))
    gives(all, vector(1, 2), vector(4, 1), 2, 5, math.sqrt(5), 3)
    same(all.get._1.toSeq, Seq("mae", "mse", "rmse", "worst"))
    gives(MAE(), vector(1, 2), vector(4, 1).reshape(Shape(2, 1)), 2)

  @Test def aSpeedometerResetsOnlyTheLocalValue(): Unit =
    val (metric, speedometer) = (MAE(), Callback.Speedometer(1, frequent = 2))
    for (error, batch) <- Seq(1f, 2f, 3f, 10f).zipWithIndex do
      metric.update(Vector(vector(0)), Vector(vector(error)))
      speedometer.invoke(0, batch, metric)
    same((metric.get._2.head, metric.getGlobal._2.head), (10f, 4f))
    metric.reset()
    assertTrue(metric.getGlobal._2.head.isNaN)
