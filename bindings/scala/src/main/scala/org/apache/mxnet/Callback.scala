package org.apache.mxnet

import java.lang.System.Logger.Level
import java.util.Locale

/** Called after each batch. `nBatch` counts from 0. */
trait BatchEndCallback:
  def invoke(epoch: Int, nBatch: Int, evalMetric: EvalMetric): Unit

/** Called after each epoch, with copies of the parameters that last as long as the call. */
trait EpochEndCallback:
  def invoke(
      epoch: Int,
      symbol: Symbol,
      argParams: Map[String, NDArray],
      auxStates: Map[String, NDArray]
  ): Unit

/** What `Module.fit` can call as it goes. Reports go to the system logger `org.apache.mxnet`. */
object Callback:
  /** Logs examples a second and the metric, every `frequent` batches.
    *
    * With `autoReset`, the metric covers only the batches since the last report.
    */
  class Speedometer(val batchSize: Int, val frequent: Int = 50, autoReset: Boolean = true)
      extends BatchEndCallback:
    require(frequent >= 1, s"frequent must be at least 1, got $frequent")
    private var lastBatch = Int.MaxValue
    private var firstBatch = 0
    private var startTime = 0L

    def invoke(epoch: Int, nBatch: Int, evalMetric: EvalMetric): Unit =
      val startsEpoch = nBatch <= lastBatch
      lastBatch = nBatch
      if startsEpoch || nBatch % frequent == 0 then
        if !startsEpoch then report(epoch, nBatch, evalMetric)
        firstBatch = nBatch
        startTime = System.nanoTime()

    private def report(epoch: Int, nBatch: Int, metric: EvalMetric): Unit =
      val rate = 1e9 * (nBatch - firstBatch) * batchSize / (System.nanoTime() - startTime)
      val range = s"${if autoReset then firstBatch else 0}-$nBatch"
      val values = described(metric.get).mkString("\t")
      log("Epoch[%d] Batch [%s]\tSpeed: %.2f samples/sec\t%s", epoch, range, rate, values)
      if autoReset then metric.resetLocal()

  /** Saves a checkpoint after every `period` epochs, numbered by the epochs that are done. */
  def doCheckpoint(prefix: String, period: Int = 1): EpochEndCallback =
    require(period >= 1, s"period must be at least 1, got $period")
    (epoch, symbol, argParams, auxStates) =>
      if (epoch + 1) % period == 0 then
        Model.saveCheckpoint(prefix, epoch + 1, symbol, argParams, auxStates)

  private val logger = System.getLogger("org.apache.mxnet")

  private[mxnet] def log(format: String, values: Any*): Unit =
    logger.log(Level.INFO, format.formatLocal(Locale.ROOT, values*))

  private[mxnet] def described(result: (Array[String], Array[Float])): Seq[String] =
    result._1.zip(result._2).map("%s=%f".formatLocal(Locale.ROOT, _, _)).toSeq
