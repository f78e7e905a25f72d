package org.apache.mxnet
package module

import scala.annotation.varargs

/** Runs a symbol on one context, or on several that share each batch as `workLoadList` weighs them.
  *
  * The symbol's arguments are parameters, except for those in `dataNames` and `labelNames`.
  * `fixedParamNames` are not trained. A module owns its arrays, in whichever scope they are made.
  */
class Module(
    symbolVar: Symbol,
    val dataNames: IndexedSeq[String] = IndexedSeq("data"),
    labelNames: IndexedSeq[String] = IndexedSeq("softmax_label"),
    contexts: Array[Context] = Array(Context.cpu()),
    workLoadList: Option[IndexedSeq[Float]] = None,
    fixedParamNames: Option[Set[String]] = None
) extends BaseModule:
  private val symbol = own(symbolVar.clone())
  private val devices = contexts.toVector
  private val workLoad = workLoadList.getOrElse(devices.map(_ => 1f))
  private val labels = Option(labelNames).toIndexedSeq.flatten
  private val fixed = fixedParamNames.getOrElse(Set.empty)
  private val argumentNames = symbol.listArguments()
  private val paramNames = argumentNames.diff(dataNames ++ labels)
  private val auxNames = symbol.listAuxiliaryStates()
  val outputNames: IndexedSeq[String] = symbol.listOutputs()

  require(devices.nonEmpty, "a module needs a context")
  require(dataNames.nonEmpty, "a module needs a name in dataNames")
  require(
    workLoad.size == devices.size && workLoad.forall(_ > 0),
    s"workLoadList is ${workLoad.mkString(", ")}; expected ${devices.size} numbers above 0"
  )
  for name <- dataNames ++ fixed do
    require(
      argumentNames.contains(name),
      s"the symbol has no argument $name; it has ${argumentNames.mkString(", ")}"
    )

  private var executors = Option.empty[ExecutorGroup]
  private var dataDescs, labelDescs = IndexedSeq.empty[DataDesc]
  private var isForTraining, hasInputGrads, hasParams = false
  private var trainer = Option.empty[Trainer]
  // From a checkpoint, until `bind` and `initOptimizer` can take them.
  private var loadedParams = Option.empty[(Map[String, NDArray], Map[String, NDArray])]
  private var statesFile = Option.empty[String]

  def getSymbol: Symbol = symbol.clone()
  def binded: Boolean = executors.nonEmpty
  def paramsInitialized: Boolean = hasParams
  def optimizerInitialized: Boolean = trainer.nonEmpty

  /** As given to `bind` or `reshape`. */
  def dataShapes: IndexedSeq[DataDesc] = dataDescs
  def labelShapes: IndexedSeq[DataDesc] = labelDescs

  def outputShapes: IndexedSeq[(String, Shape)] =
    outputNames.lazyZip(group.outputs).lazyZip(outputAxes).map: (name, parts, axis) =>
      val sizes = parts.head.shape.toVector
      val joined = sizes.indices.map(i => if i == axis then parts.map(_.shape(i)).sum else sizes(i))
      name -> Shape(joined)

  def bind(
      dataShapes: IndexedSeq[DataDesc],
      labelShapes: Option[IndexedSeq[DataDesc]],
      forTraining: Boolean,
      inputsNeedGrad: Boolean,
      forceRebind: Boolean,
      sharedModule: Option[BaseModule],
      gradReq: String
  ): Unit =
    requireOpen()
    if binded && !forceRebind then Callback.log("The module keeps its binding: forceRebind is off")
    else ResourceScope.using():
      require(forTraining || !inputsNeedGrad, "inputsNeedGrad needs forTraining")
      val (data, label) = checked(dataShapes, labelShapes)
      val lent = sharedModule.map:
        case other: Module if other.devices == devices => other.ready.stored
        case _ => throw IllegalArgumentException("sharedModule is no Module on the same contexts")
      val trained = if forTraining then paramNames.filterNot(fixed) else Nil
      val gradReqs = (trained ++ dataNames.filter(_ => inputsNeedGrad)).map(_ -> gradReq).toMap
      val fresh =
        ExecutorGroup(symbol, devices, workLoad, paramNames, gradReqs, data ++ label, lent)
      if lent.isEmpty && hasParams then
        val (args, auxs) = getParams
        requireAll(paramNames.filterNot(args.contains) ++ auxNames.filterNot(auxs.contains))
        write(fresh, args ++ auxs)
      for (args, auxs) <- loadedParams do (args.values ++ auxs.values).foreach(_.close())
      loadedParams = None
      executors.foreach(_.close())
      executors = Some(own(fresh))
      hasParams ||= lent.nonEmpty
      dataDescs = data
      labelDescs = label
      isForTraining = forTraining
      hasInputGrads = inputsNeedGrad

  /** Changes the shapes of the inputs, which `forward` also does by itself. */
  def reshape(
      dataShapes: IndexedSeq[DataDesc],
      labelShapes: Option[IndexedSeq[DataDesc]] = None
  ): Unit =
    val (data, label) = checked(dataShapes, labelShapes)
    group.reshape(data ++ label)
    dataDescs = data
    if label.nonEmpty then labelDescs = label

  private def checked(data: IndexedSeq[DataDesc], label: Option[IndexedSeq[DataDesc]]) =
    val names = data.map(_.name)
    require(
      names.sorted == dataNames.sorted,
      s"the data is named ${names.mkString(", ")}, but dataNames is ${dataNames.mkString(", ")}"
    )
    val described = label.flatMap(Option(_)).toIndexedSeq.flatten
    // Such a label would be trained as a parameter, or the graph's own would stay zero.
    val unfed = labels.filter(argumentNames.contains).diff(described.map(_.name))
    require(
      !described.exists(d => paramNames.contains(d.name)) && (described.isEmpty || unfed.isEmpty),
      s"the labels are named ${described.map(_.name).mkString(", ")}, " +
        s"but labelNames is ${labels.mkString(", ")}"
    )
    (data, described)

  def initParams(
      initializer: Initializer,
      argParams: Map[String, NDArray],
      auxParams: Map[String, NDArray],
      allowMissing: Boolean,
      forceInit: Boolean,
      allowExtra: Boolean
  ): Unit =
    val templates = group.stored.head
    if hasParams && !forceInit then
      Callback.log("The parameters keep their values: forceInit is off")
    else ResourceScope.using():
      lazy val attributes = symbol.attrMap
      def initialized(name: String) =
        val array = NDArray.zeros(templates(name).shape, Context.cpu(), templates(name).dtype)
        initializer(name, array, attributes.getOrElse(name, Map.empty))
        name -> array
      def values(names: Seq[String], offered: Map[String, NDArray]) =
        val (known, extra) = Option(offered).toSeq.flatten.partition(p => names.contains(p._1))
        val missing = names.diff(known.map(_._1))
        if !allowMissing && (offered != null || initializer == null) then requireAll(missing)
        require(
          extra.isEmpty || allowExtra || !allowMissing,
          s"the symbol has no parameter ${extra.map(_._1).mkString(", ")}, and allowExtra is off"
        )
        known ++ (if initializer == null then Nil else missing.sorted.map(initialized))
      write(group, (values(paramNames, argParams) ++ values(auxNames, auxParams)).toMap)
      hasParams = true

  private def requireAll(missing: Seq[String]): Unit =
    require(missing.isEmpty, s"no value was given for ${missing.mkString(", ")}")

  private def write(target: ExecutorGroup, values: Map[String, NDArray]): Unit =
    for (name, value) <- values; array <- target.stored.head.get(name) do
      require(value.shape == array.shape, s"$name has shape ${value.shape}, not ${array.shape}")
    for arrays <- target.stored; (name, value) <- values do arrays.get(name).foreach(value.copyTo)

  def getParams: (Map[String, NDArray], Map[String, NDArray]) = loadedParams match
    case Some((args, auxs)) =>
      (args.transform((_, array) => array.copy()), auxs.transform((_, array) => array.copy()))
    case None => (means(paramNames), means(auxNames))

  private def means(names: Seq[String]) =
    val source = ready
    names.map(name => name -> source.mean(name)).toMap

  protected def endEpoch(): Unit =
    if devices.size > 1 then ResourceScope.using()(write(group, means(auxNames)))

  def initOptimizer(
      kvstore: String,
      optimizer: Optimizer,
      resetOptimizer: Boolean,
      forceInit: Boolean
  ): Unit =
    val weights = paramNames.map(ready.stored.head)
    if optimizerInitialized && !forceInit then
      Callback.log("The module keeps its optimizer: forceInit is off")
    else ResourceScope.using():
      val fresh = Trainer(optimizer, kvstore, devices.size)
      val batchSize = dataDescs.head.shape(Batches.axisOf(dataDescs.head))
      if resetOptimizer then optimizer.serve(symbol, paramNames, batchSize * fresh.workers)
      statesFile.foreach(fresh.updater.loadStates(_, Some(weights)))
      fresh.share(paramNames.map(name => ready.stored.map(_(name))))
      statesFile = None
      trainer.foreach(_.close())
      trainer = Some(own(fresh))

  def forward(dataBatch: DataBatch, isTrain: Option[Boolean]): Unit =
    def described(kind: String, descs: IndexedSeq[DataDesc], arrays: IndexedSeq[NDArray]) =
      require(arrays.size == descs.size, s"the batch has ${arrays.size} $kind for ${descs.size}")
      descs.lazyZip(arrays).map((desc, array) => desc.copy(shape = array.shape) -> array)
    val target = ready
    val offered = Option(dataBatch.label).filter(_.nonEmpty)
    val trains = isTrain.getOrElse(isForTraining)
    require(
      !trains || !labels.exists(argumentNames.contains) || offered.isEmpty || labelDescs.nonEmpty,
      "the module was bound without labelShapes, so it cannot train on the batch's labels"
    )
    val label = offered.filter(_ => labelDescs.nonEmpty).map(described("labels", labelDescs, _))
    val data = described("data arrays", dataDescs, dataBatch.data)
    target.forward(data ++ label.toSeq.flatten, trains)

  def backward(outGrads: Array[NDArray]): Unit =
    training.backward(Option(outGrads).fold(Seq.empty[NDArray])(_.toSeq))

  def update(): Unit =
    val source = training
    val weights = paramNames.map(name => source.stored.map(_(name)))
    optimizing.step(paramNames.map(source.gradients), weights)

  /** For each output, a view of each context's part, which the next `forward` may overwrite. */
  def getOutputs(): IndexedSeq[IndexedSeq[NDArray]] = ready.outputs.map(_.map(_.detach()))

  def getOutputsMerged(): IndexedSeq[NDArray] = ready.outputs.lazyZip(outputAxes).map(Batches.join)

  /** The gradients of the data, in the form of `getOutputs`. */
  def getInputGrads(): IndexedSeq[IndexedSeq[NDArray]] = inputGrads.map(_.map(_.detach()))

  def getInputGradsMerged(): IndexedSeq[NDArray] =
    inputGrads.lazyZip(dataDescs.map(Batches.axisOf)).map(Batches.join)

  private def inputGrads =
    expect(hasInputGrads, "the gradients of the data need inputsNeedGrad = true in bind")
    dataDescs.map(desc => ready.gradients(desc.name))

  /** Saves PREFIX-symbol.json and PREFIX-EPOCH.params, and may save PREFIX-EPOCH.states. */
  def saveCheckpoint(prefix: String, epoch: Int, saveOptStates: Boolean = false): Unit =
    ResourceScope.using():
      val (args, auxs) = getParams
      Model.saveCheckpoint(prefix, epoch, symbol, args, auxs)
      if saveOptStates then saveOptimizerStates(Model.epochPath(prefix, epoch, "states"))

  /** Saves what the optimizer keeps for each parameter, such as its momentum. */
  def saveOptimizerStates(fname: String): Unit = optimizing.updater.saveStates(fname)

  def loadOptimizerStates(fname: String): Unit =
    optimizing.updater.loadStates(fname, Some(paramNames.map(ready.stored.head)))

  protected def outputAxes: IndexedSeq[Int] = group.outputAxes
  protected def labelAxes: IndexedSeq[Int] = labelDescs.map(Batches.axisOf)
  protected def sizeOf(batch: DataBatch): Int =
    batch.data.head.shape(Batches.axisOf(dataDescs.head))

  private def expect(holds: Boolean, problem: String): Unit =
    requireOpen()
    if !holds then throw IllegalStateException(problem)

  private def group: ExecutorGroup =
    expect(binded, "the module is not bound; call bind first")
    executors.get

  private def ready: ExecutorGroup =
    expect(hasParams || !binded, "the parameters have no values; call initParams or setParams")
    group

  private def training: ExecutorGroup =
    expect(isForTraining || !binded, "the module was bound with forTraining = false")
    ready

  private def optimizing: Trainer =
    expect(optimizerInitialized, "the module has no optimizer; call initOptimizer first")
    trainer.get

object Module:
  /** A module from a checkpoint, still to be bound. `initOptimizer` reads the saved states. */
  def loadCheckpoint(
      prefix: String,
      epoch: Int,
      loadOptimizerStates: Boolean = false,
      dataNames: IndexedSeq[String] = IndexedSeq("data"),
      labelNames: IndexedSeq[String] = IndexedSeq("softmax_label"),
      contexts: Array[Context] = Array(Context.cpu()),
      workLoadList: Option[IndexedSeq[Float]] = None,
      fixedParamNames: Option[Set[String]] = None
  ): Module = ResourceScope.using():
    val (symbol, args, auxs) = Model.loadCheckpoint(prefix, epoch)
    val module = new Module(symbol, dataNames, labelNames, contexts, workLoadList, fixedParamNames)
    module.loadedParams = Some(module.own((args, auxs)))
    module.hasParams = true
    module.statesFile = Option.when(loadOptimizerStates)(Model.epochPath(prefix, epoch, "states"))
    module

  /** The constructor's arguments one by one, which suits Java. */
  final class Builder(symbol: Symbol):
    private var dataNames = IndexedSeq("data")
    private var labelNames = IndexedSeq("softmax_label")
    private var contexts = Array(Context.cpu())
    private var workLoad = Option.empty[IndexedSeq[Float]]
    private var fixed = Option.empty[Set[String]]

    @varargs def setDataNames(names: String*): Builder = { dataNames = names.toVector; this }
    @varargs def setLabelNames(names: String*): Builder = { labelNames = names.toVector; this }
    @varargs def setContext(chosen: Context*): Builder = { contexts = chosen.toArray; this }
    @varargs def setWorkLoadList(loads: Float*): Builder = { workLoad = Some(loads.toVector); this }
    @varargs def setFixedParamNames(names: String*): Builder = { fixed = Some(names.toSet); this }

    def build(): Module = new Module(symbol, dataNames, labelNames, contexts, workLoad, fixed)
