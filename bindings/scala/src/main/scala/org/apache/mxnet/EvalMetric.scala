package org.apache.mxnet

/** A measure of predictions. A subclass's `update` adds to `sumMetric` and `numInst`. */
abstract class EvalMetric(val name: String):
  protected var sumMetric: Double = 0
  protected var numInst: Long = 0
  // What `resetLocal` has put aside.
  private var earlierSum: Double = 0
  private var earlierCount: Long = 0

  /** Adds a batch: an array of labels for each array of predictions. */
  def update(labels: IndexedSeq[NDArray], preds: IndexedSeq[NDArray]): Unit

  /** Forgets every batch. */
  def reset(): Unit =
    resetLocal()
    earlierSum = 0
    earlierCount = 0

  /** Forgets the batches behind `get`, but not those behind `getGlobal`. */
  def resetLocal(): Unit =
    earlierSum += sumMetric
    earlierCount += numInst
    sumMetric = 0
    numInst = 0

  /** The names, and the values since the last reset of either kind: NaN if there was no batch. */
  def get: (Array[String], Array[Float]) = result(sumMetric / numInst)

  /** The names, and the values since the last `reset`. */
  def getGlobal: (Array[String], Array[Float]) =
    result((earlierSum + sumMetric) / (earlierCount + numInst))

  /** The metric's value, from the mean of what was added. */
  protected def fromMean(mean: Double): Double = mean

  private def result(mean: Double) = (Array(name), Array(fromMean(mean).toFloat))

/** A metric that takes each array of labels with its predictions by itself. */
abstract class PairwiseMetric(name: String) extends EvalMetric(name):
  /** What to add to the sum, and to the count. */
  protected def measure(label: NDArray, pred: NDArray): (Double, Int)

  def update(labels: IndexedSeq[NDArray], preds: IndexedSeq[NDArray]): Unit =
    require(
      labels.size == preds.size,
      s"$name got ${labels.size} arrays of labels for ${preds.size} of predictions"
    )
    for (label, pred) <- labels.zip(preds) do
      val (sum, count) = ResourceScope.using()(measure(label, pred))
      sumMetric += sum
      numInst += count

  protected final def requireFit(fits: Boolean, label: NDArray, pred: NDArray): Unit =
    require(fits, s"$name got labels of shape ${label.shape} for predictions of ${pred.shape}")

/** Several metrics that are updated together. */
class CompositeEvalMetric extends EvalMetric("composite"):
  private var metrics = Vector.empty[EvalMetric]

  def add(metric: EvalMetric): this.type =
    metrics :+= metric
    this

  def getMetric(index: Int): EvalMetric = metrics(index)

  def update(labels: IndexedSeq[NDArray], preds: IndexedSeq[NDArray]): Unit =
    metrics.foreach(_.update(labels, preds))

  override def reset(): Unit = metrics.foreach(_.reset())
  override def resetLocal(): Unit = metrics.foreach(_.resetLocal())
  override def get: (Array[String], Array[Float]) = joined(metrics.map(_.get))
  override def getGlobal: (Array[String], Array[Float]) = joined(metrics.map(_.getGlobal))

  private def joined(results: Seq[(Array[String], Array[Float])]) =
    (results.flatMap(_._1).toArray, results.flatMap(_._2).toArray)

/** The mean over the batches of `fEval(label, pred)`. Arrays that it makes are freed. */
class CustomMetric(fEval: (NDArray, NDArray) => Float, name: String = "custom")
    extends PairwiseMetric(name):
  protected def measure(label: NDArray, pred: NDArray): (Double, Int) = (fEval(label, pred), 1)
