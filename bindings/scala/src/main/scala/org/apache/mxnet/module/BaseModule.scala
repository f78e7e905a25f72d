package org.apache.mxnet
package module

import org.apache.mxnet.optimizer.SGD

/** A computation with inputs, outputs and parameters, and the loops that train and run one.
  *
  * It is readied in three steps, which `fit` takes by itself: `bind`, `initParams` and
  * `initOptimizer`. The loops give each batch a [[ResourceScope]], in which the iterator's `next`
  * and the callbacks run too. One thread at a time may use a module.
  */
abstract class BaseModule extends NativeResource:
  def getSymbol: Symbol

  /** Allocates for inputs of these shapes. A bound module stays as it is without `forceRebind`.
    *
    * `sharedModule` lends its parameters. `gradReq` is "write", "add" or "null".
    */
  def bind(
      dataShapes: IndexedSeq[DataDesc],
      labelShapes: Option[IndexedSeq[DataDesc]] = None,
      forTraining: Boolean = true,
      inputsNeedGrad: Boolean = false,
      forceRebind: Boolean = false,
      sharedModule: Option[BaseModule] = None,
      gradReq: String = "write"
  ): Unit

  /** Gives the parameters values, from each map that is not null or else from `initializer`.
    *
    * With `allowMissing`, the initializer also fills what a map lacks. A misspelt name could then
    * pass unseen, so one that the symbol lacks is an error without `allowExtra`. Parameters that
    * have values keep them without `forceInit`, and after an error.
    */
  def initParams(
      initializer: Initializer = Uniform(0.01f),
      argParams: Map[String, NDArray] = null,
      auxParams: Map[String, NDArray] = null,
      allowMissing: Boolean = false,
      forceInit: Boolean = false,
      allowExtra: Boolean = false
  ): Unit

  /** Copies of the arguments and of the auxiliary states, on the CPU. */
  def getParams: (Map[String, NDArray], Map[String, NDArray])

  /** Sets the optimizer, and the kind of store that sums the gradients of several contexts.
    *
    * `resetOptimizer` tells it the parameters' names and multipliers, and the batch size. A module
    * that has an optimizer keeps it without `forceInit`.
    */
  def initOptimizer(
      kvstore: String = "local",
      optimizer: Optimizer = new SGD(),
      resetOptimizer: Boolean = true,
      forceInit: Boolean = false
  ): Unit

  /** Runs a batch, whose shapes may be new. The mode defaults to `bind`'s `forTraining`. */
  def forward(dataBatch: DataBatch, isTrain: Option[Boolean] = None): Unit

  /** Computes gradients, from those of the outputs where these are not losses. */
  def backward(outGrads: Array[NDArray] = null): Unit

  /** Takes one step of the optimizer along the last gradients. */
  def update(): Unit

  /** A copy of each output, with the contexts' parts joined. */
  def getOutputsMerged(): IndexedSeq[NDArray]

  /** The batch axis of each output and of each label. */
  protected def outputAxes: IndexedSeq[Int]
  protected def labelAxes: IndexedSeq[Int]

  /** The number of examples in a batch, with its padding. */
  protected def sizeOf(batch: DataBatch): Int

  /** Brings the contexts' copies of the auxiliary states together. */
  protected def endEpoch(): Unit

  def forward(dataBatch: DataBatch, isTrain: Boolean): Unit = forward(dataBatch, Some(isTrain))

  def forwardBackward(dataBatch: DataBatch): Unit =
    forward(dataBatch, true)
    backward()

  /** Gives the metric the last outputs, with their labels. */
  def updateMetric(evalMetric: EvalMetric, labels: IndexedSeq[NDArray]): Unit =
    ResourceScope.using()(evalMetric.update(labels, getOutputsMerged()))

  /** Copies values into the parameters. With `allowMissing`, those left out keep theirs. */
  def setParams(
      argParams: Map[String, NDArray],
      auxParams: Map[String, NDArray],
      allowMissing: Boolean = false,
      forceInit: Boolean = true,
      allowExtra: Boolean = false
  ): Unit = initParams(null, argParams, auxParams, allowMissing, forceInit, allowExtra)

  /** Saves the parameters, in the form of a checkpoint's. */
  def saveParams(fname: String): Unit = ResourceScope.using():
    val (argParams, auxParams) = getParams
    Model.saveParams(fname, argParams, auxParams)

  def loadParams(fname: String): Unit = ResourceScope.using():
    val (argParams, auxParams) = Model.loadParams(fname)
    setParams(argParams, auxParams)

  /** The outputs for a batch, without its padding. */
  def predict(batch: DataBatch): IndexedSeq[NDArray] = ResourceScope.using():
    forward(batch, false)
    unpadded(getOutputsMerged(), outputAxes, batch)

  /** The outputs for each batch, or for the first `numBatch` if that is not negative. */
  def predictEveryBatch(
      evalData: DataIter,
      numBatch: Int = -1,
      reset: Boolean = true
  ): IndexedSeq[IndexedSeq[NDArray]] =
    if reset then evalData.reset()
    eachBatch(evalData, numBatch)((batch, _) => predict(batch))

  /** As `predictEveryBatch`, with one array for each output. */
  def predict(evalData: DataIter, numBatch: Int = -1, reset: Boolean = true): IndexedSeq[NDArray] =
    val batches = predictEveryBatch(evalData, numBatch, reset)
    try batches.transpose.lazyZip(outputAxes).map(Batches.join)
    finally batches.flatten.foreach(_.close())

  /** Resets `evalMetric`, and returns it with the batches added. Padding does not count. */
  def score(
      evalData: DataIter,
      evalMetric: EvalMetric,
      numBatch: Int = Int.MaxValue,
      batchEndCallback: Option[BatchEndCallback] = None,
      scoreEndCallback: Option[BatchEndCallback] = None,
      reset: Boolean = true,
      epoch: Int = 0
  ): EvalMetric =
    if reset then evalData.reset()
    evalMetric.reset()
    val batches = eachBatch(evalData, numBatch): (batch, number) =>
      forward(batch, false)
      measure(evalMetric, batch)
      batchEndCallback.foreach(_.invoke(epoch, number, evalMetric))
    scoreEndCallback.foreach(_.invoke(epoch, batches.size, evalMetric))
    evalMetric

  /** For Java. */
  def score(evalData: DataIter, evalMetric: EvalMetric): EvalMetric =
    score(evalData, evalMetric, Int.MaxValue)

  /** Readies the module, and trains it from `fitParams`' first epoch until `numEpoch`. */
  def fit(
      trainData: DataIter,
      evalData: Option[DataIter] = None,
      numEpoch: Int = 1,
      fitParams: FitParams = FitParams()
  ): Unit =
    import fitParams.*
    require(numEpoch >= beginEpoch, s"numEpoch is $numEpoch, before the first epoch, $beginEpoch")
    bind(trainData.provideDataDesc, Option(trainData.provideLabelDesc), forceRebind = forceRebind)
    initParams(initializer, argParams, auxParams, allowMissing, forceInit, allowExtra = true)
    initOptimizer(kvstore, optimizer)
    for epoch <- beginEpoch until numEpoch do
      trainEpoch(trainData, epoch, fitParams)
      for callback <- epochEndCallback do
        ResourceScope.using():
          val (args, auxs) = getParams
          callback.invoke(epoch, getSymbol, args, auxs)
      for data <- evalData do
        val metric = validationMetric.getOrElse(evalMetric)
        score(data, metric, Int.MaxValue, evalBatchEndCallback, evalEndCallback, epoch = epoch)
        log(epoch, "Validation", metric)
      trainData.reset()

  /** For Java. */
  def fit(trainData: DataIter, numEpoch: Int, fitParams: FitParams): Unit =
    fit(trainData, None, numEpoch, fitParams)

  private def trainEpoch(data: DataIter, epoch: Int, options: FitParams): Unit =
    val start = System.nanoTime()
    options.evalMetric.reset()
    val batches = eachBatch(data, -1): (batch, number) =>
      forwardBackward(batch)
      update()
      measure(options.evalMetric, batch)
      options.batchEndCallback.foreach(_.invoke(epoch, number, options.evalMetric))
    require(batches.nonEmpty, s"trainData has no batches in epoch $epoch; is it used up?")
    endEpoch()
    log(epoch, "Train", options.evalMetric)
    Callback.log("Epoch[%d] Time cost=%.3f", epoch, (System.nanoTime() - start) / 1e9)

  private def eachBatch[A](data: DataIter, limit: Int)(visit: (DataBatch, Int) => A): Vector[A] =
    Iterator
      .from(0)
      .takeWhile(number => number != limit && data.hasNext)
      .map(number => ResourceScope.using()(visit(data.next(), number)))
      .toVector

  private def measure(metric: EvalMetric, batch: DataBatch): Unit =
    val labels = Option(batch.label).toIndexedSeq.flatten
    val axes = labelAxes.padTo(labels.size, 0).take(labels.size) ++ outputAxes
    val arrays = labels ++ getOutputsMerged()
    // Labels and outputs must go on matching, so the padding is cut from all or from none.
    val canCut = batch.pad > 0 && arrays.lazyZip(axes).forall(hasBatchAxis(_, _, batch))
    val counted = if canCut then unpadded(arrays, axes, batch) else arrays
    metric.update(counted.take(labels.size), counted.drop(labels.size))

  private def hasBatchAxis(array: NDArray, axis: Int, batch: DataBatch) =
    array.shape.toVector.lift(axis).contains(sizeOf(batch))

  private def unpadded(arrays: IndexedSeq[NDArray], axes: Seq[Int], batch: DataBatch) =
    arrays.lazyZip(axes).map: (array, axis) =>
      if batch.pad == 0 || !hasBatchAxis(array, axis, batch) then array
      else Batches.slice(array, axis, 0, sizeOf(batch) - batch.pad)

  private def log(epoch: Int, kind: String, metric: EvalMetric): Unit =
    Callback.described(metric.getGlobal).foreach(Callback.log("Epoch[%d] %s-%s", epoch, kind, _))
