package org.apache.mxnet

/** The share of right predictions: classes if shaped like the labels, else scores along `axis`. */
class Accuracy(axis: Int = 1) extends PairwiseMetric("accuracy"):
  def this() = this(1)

  protected def measure(label: NDArray, pred: NDArray): (Double, Int) =
    val classes = if pred.shape == label.shape then pred else highest(pred, axis)
    requireFit(classes.size == label.size, label, pred)
    val wanted = label.toArray
    (wanted.lazyZip(classes.toArray).count(_.toInt == _.toInt), wanted.length)

/** The share of labels that are among the `topK` highest scores of their row. */
class TopKAccuracy(topK: Int) extends PairwiseMetric(s"top_k_accuracy_$topK"):
  require(topK >= 2, s"topK must be at least 2, got $topK; Accuracy covers 1")

  protected def measure(label: NDArray, pred: NDArray): (Double, Int) =
    requireFit(pred.shape.length <= 2 && pred.shape(0) == label.size, label, pred)
    // A vector holds classes, not scores.
    val k = if pred.shape.length == 1 then 1 else topK.min(pred.shape(1))
    val best = if pred.shape.length == 1 then pred else NDArray.api.topk(pred, k = Some(k)).head
    val wanted = label.toArray
    (best.toArray.grouped(k).zip(wanted).count((row, one) => row.contains(one)), wanted.length)

/** The harmonic mean of precision and recall for class 1 of two, averaged over the batches. */
class F1 extends PairwiseMetric("f1"):
  protected def measure(label: NDArray, pred: NDArray): (Double, Int) =
    requireFit(pred.shape.length == 2 && pred.shape(0) == label.size, label, pred)
    val wanted = label.toArray.map(_.toInt)
    val classes = wanted.distinct.sorted
    require(classes.length <= 2, s"f1 is for two classes, got the labels ${classes.mkString(", ")}")
    val found = highest(pred, 1).toArray
    val answers = wanted.map(_ == 1).zip(found.map(_ == 1))
    val hits = answers.count(_ && _)
    (if hits == 0 then 0 else 2.0 * hits / (2 * hits + answers.count(_ != _)), 1)

/** `exp(mean(-log(p)))`, where `p` is the probability given to the label along `axis`.
  *
  * `p` counts as at least 1e-10. Labels equal to `ignoreLabel`, such as padding, are left out.
  */
class Perplexity(ignoreLabel: Option[Int] = None, axis: Int = -1)
    extends PairwiseMetric("perplexity"):
  protected def measure(label: NDArray, pred: NDArray): (Double, Int) =
    val sizes = pred.shape.toVector
    require(sizes.indices.contains(axis.max(-axis - 1)), s"${pred.shape} has no axis $axis")
    val others = sizes.patch(Math.floorMod(axis, sizes.size), Nil, 1)
    requireFit(others.product == label.size, label, pred)
    // Picked before the copy to the JVM, since a vocabulary is large.
    val index = label.asInContext(pred.context).reshape(Shape(others.padTo(1, 1)))
    val chosen = NDArray.api.pick(pred, index, axis = Some(axis)).head.toArray
    val surprises = chosen.zip(label.toArray).collect:
      case (p, wanted) if !ignoreLabel.contains(wanted.toInt) => -math.log(p.toDouble.max(1e-10))
    (surprises.sum, surprises.length)

  override protected def fromMean(mean: Double): Double = math.exp(mean)

/** A metric of each batch's differences, averaged over the batches. */
abstract class RegressionMetric(name: String, ofErrors: Array[Double] => Double)
    extends PairwiseMetric(name):
  protected def measure(label: NDArray, pred: NDArray): (Double, Int) =
    requireFit(label.size == pred.size, label, pred)
    (ofErrors(label.toFloat64Array.lazyZip(pred.toFloat64Array).map(_ - _)), 1)

/** The mean absolute error. */
class MAE extends RegressionMetric("mae", errors => errors.map(_.abs).sum / errors.length)

/** The mean squared error. */
class MSE extends RegressionMetric("mse", meanSquare)

/** The root of each batch's mean squared error. */
class RMSE extends RegressionMetric("rmse", errors => math.sqrt(meanSquare(errors)))

private def highest(scores: NDArray, axis: Int) = NDArray.api.argmax(scores, axis = Some(axis)).head

private def meanSquare(values: Array[Double]): Double = values.map(x => x * x).sum / values.length
