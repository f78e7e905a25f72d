package org.apache.mxnet
package module

import org.apache.mxnet.optimizer.SGD

/** The options of `fit`. Unless set: accuracy, plain SGD at 0.01, and `Uniform(0.01)` weights. */
class FitParams:
  private[module] var evalMetric: EvalMetric = new Accuracy()
  private[module] var validationMetric = Option.empty[EvalMetric]
  private[module] var epochEndCallback = Option.empty[EpochEndCallback]
  private[module] var batchEndCallback = Option.empty[BatchEndCallback]
  private[module] var evalEndCallback = Option.empty[BatchEndCallback]
  private[module] var evalBatchEndCallback = Option.empty[BatchEndCallback]
  private[module] var kvstore = "local"
  private[module] var optimizer: Optimizer = new SGD()
  private[module] var initializer: Initializer = Uniform(0.01f)
  private[module] var argParams: Map[String, NDArray] = null
  private[module] var auxParams: Map[String, NDArray] = null
  private[module] var allowMissing = false
  private[module] var forceRebind = false
  private[module] var forceInit = false
  private[module] var beginEpoch = 0

  def setEvalMetric(metric: EvalMetric): FitParams = after { evalMetric = metric }

  /** For the evaluation data, in place of the training metric. */
  def setValidationMetric(metric: EvalMetric): FitParams =
    after { validationMetric = Option(metric) }

  def setEpochEndCallback(callback: EpochEndCallback): FitParams =
    after { epochEndCallback = Option(callback) }

  def setBatchEndCallback(callback: BatchEndCallback): FitParams =
    after { batchEndCallback = Option(callback) }

  def setEvalEndCallback(callback: BatchEndCallback): FitParams =
    after { evalEndCallback = Option(callback) }

  def setEvalBatchEndCallback(callback: BatchEndCallback): FitParams =
    after { evalBatchEndCallback = Option(callback) }

  def setKVStore(kind: String): FitParams = after { kvstore = kind }
  def setOptimizer(chosen: Optimizer): FitParams = after { optimizer = chosen }
  def setInitializer(chosen: Initializer): FitParams = after { initializer = chosen }
  def setArgParams(values: Map[String, NDArray]): FitParams = after { argParams = values }
  def setAuxParams(values: Map[String, NDArray]): FitParams = after { auxParams = values }

  /** Lets the initializer fill the parameters that the given values lack. */
  def setAllowMissing(allow: Boolean): FitParams = after { allowMissing = allow }

  def setForceRebind(force: Boolean): FitParams = after { forceRebind = force }

  /** Initializes parameters even if they have values. */
  def setForceInit(force: Boolean): FitParams = after { forceInit = force }

  /** The number of the first epoch, for a run that goes on from a checkpoint. */
  def setBeginEpoch(epoch: Int): FitParams = after { beginEpoch = epoch }

  private def after(change: => Unit): FitParams =
    change
    this
