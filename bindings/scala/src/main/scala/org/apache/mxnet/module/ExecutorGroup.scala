package org.apache.mxnet
package module

/** An executor for each context, each of which runs its share of a batch.
  *
  * `gradReqs` names the arguments that have a gradient. The arrays in `lent`, by device and name,
  * are shared in place of new ones.
  */
private[module] final class ExecutorGroup(
    symbol: Symbol,
    contexts: IndexedSeq[Context],
    workLoad: IndexedSeq[Float],
    paramNames: Seq[String],
    gradReqs: Map[String, String],
    firstInputs: IndexedSeq[DataDesc],
    lent: Option[IndexedSeq[Map[String, NDArray]]]
) extends NativeResource:
  private val argumentNames = symbol.listArguments().toSet
  private val storedNames = paramNames ++ symbol.listAuxiliaryStates()

  /** The batch axis of each output. */
  val outputAxes: IndexedSeq[Int] = ResourceScope.using():
    symbol.listOutputs().indices.map(i => DataDesc.getBatchAxis(symbol.get(i).attr("__layout__")))

  // Executors for other shapes share the parameters and gradients of these.
  private val first = own(ResourceScope.using()(contexts.indices.map(bound)))
  private var current = first
  private var inputs = firstInputs

  /** The parameters and auxiliary states of each device. */
  val stored: IndexedSeq[Map[String, NDArray]] = first.map: executor =>
    val arrays = executor.argDict ++ executor.auxDict
    storedNames.map(name => name -> arrays(name)).toMap

  private def bound(device: Int): Executor =
    val dtypes = read(firstInputs).map(desc => desc.name -> desc.dtype).toMap
    val fresh = symbol.simpleBind(contexts(device), gradReqs, shapesOn(device, firstInputs), dtypes)
    lent.fold(fresh): byDevice =>
      // Views, which keep the memory when the other module, or `fresh`, is closed.
      def views(arrays: Map[String, NDArray], replaced: Set[String]) = arrays.map: (name, array) =>
        val chosen = if replaced(name) then byDevice(device).get(name) else Some(array)
        require(
          chosen.exists(_.shape == array.shape),
          s"the shared module has no parameter $name of shape ${array.shape}"
        )
        name -> own(chosen.get.detach())
      val args = views(fresh.argDict, storedNames.toSet)
      val states = views(fresh.auxDict, storedNames.toSet)
      symbol.bind(contexts(device), args, views(fresh.gradDict, Set.empty), gradReqs, states)

  // A label that the graph does not read is there for the metric.
  private def read(descs: IndexedSeq[DataDesc]) = descs.filter(desc => argumentNames(desc.name))

  private def shapesOn(device: Int, descs: IndexedSeq[DataDesc]): Map[String, Shape] =
    read(descs).map { desc =>
      if contexts.size == 1 then desc.name -> desc.shape
      else
        val axis = Batches.axisOf(desc)
        val size = Batches.shares(desc.shape(axis), workLoad)(device)
        desc.name -> Shape(desc.shape.toVector.updated(axis, size))
    }.toMap

  /** Changes the shapes of the inputs. If that fails, nothing changes. */
  def reshape(wanted: IndexedSeq[DataDesc]): Unit = if !wanted.forall(inputs.contains) then
    val next =
      if wanted == firstInputs then first
      else own(ResourceScope.using()(contexts.indices.map(reshaped(_, wanted))))
    if current ne first then current.foreach(_.close())
    current = next
    inputs = wanted

  private def reshaped(device: Int, wanted: IndexedSeq[DataDesc]): Executor =
    val executor = first(device).reshape(true, true, shapesOn(device, wanted))
    for (name, array) <- executor.argDict ++ executor.auxDict; old <- stored(device).get(name) do
      require(
        array.shape == old.shape,
        s"inputs of ${wanted.map(_.shape).mkString(", ")} would change the parameter $name " +
          s"from ${old.shape} to ${array.shape}"
      )
    executor

  def forward(batch: IndexedSeq[(DataDesc, NDArray)], isTrain: Boolean): Unit =
    reshape(batch.map(_._1))
    ResourceScope.using():
      val shards = batch.collect:
        case (desc, array) if argumentNames(desc.name) =>
          val axis = Batches.axisOf(desc)
          desc.name -> Batches.split(array, axis, Batches.shares(desc.shape(axis), workLoad))
      for (executor, device) <- current.zipWithIndex do
        executor.forward(isTrain, shards.map((name, parts) => name -> parts(device))*)

  def backward(outGrads: Seq[NDArray]): Unit = ResourceScope.using():
    require(
      outGrads.size <= outputAxes.size,
      s"got ${outGrads.size} gradients for ${outputAxes.size} outputs"
    )
    val shards = outGrads.lazyZip(outputs).lazyZip(outputAxes).map: (whole, parts, axis) =>
      if parts.size == 1 then Seq(whole) else Batches.split(whole, axis, parts.map(_.shape(axis)))
    for (executor, device) <- current.zipWithIndex do
      executor.backward(shards.map(_(device).asInContext(contexts(device))).toArray)

  /** Each output, by device. */
  def outputs: IndexedSeq[IndexedSeq[NDArray]] = current.map(_.outputs.toVector).transpose

  /** An argument's gradient on each device, or none. */
  def gradients(name: String): IndexedSeq[NDArray] = current.flatMap(_.gradDict.get(name))

  /** A new array on the CPU. It is summed in float64, so that equal copies give their own value. */
  def mean(name: String): NDArray = ResourceScope.using():
    val copies = stored.map(_(name).copyTo(Context.cpu()))
    if copies.size == 1 then copies.head
    else (copies.map(_.asType(DType.Float64)).reduce(_ + _) / copies.size).asType(copies.head.dtype)

/** Cuts and joins arrays along their batch axis. */
private[module] object Batches:
  def axisOf(desc: DataDesc): Int = DataDesc.getBatchAxis(Option(desc.layout))

  /** Each device's number of examples, in proportion to its load. */
  def shares(size: Int, workLoad: Seq[Float]): Seq[Int] =
    val ends = workLoad.scanLeft(0.0)(_ + _).map(load => (load * size / workLoad.sum).round.toInt)
    val sizes = (ends.tail.init :+ size).lazyZip(ends).map(_ - _)
    require(
      sizes.forall(_ > 0),
      s"a batch of $size, shared out as ${workLoad.mkString(":")}, leaves a context empty"
    )
    sizes

  def split(array: NDArray, axis: Int, sizes: Seq[Int]): Seq[NDArray] =
    if sizes.size == 1 then Seq(array)
    else
      val bounds = sizes.scanLeft(0)(_ + _)
      bounds.lazyZip(bounds.tail).map(slice(array, axis, _, _))

  def slice(array: NDArray, axis: Int, begin: Int, end: Int): NDArray =
    val range = Map("axis" -> axis, "begin" -> begin, "end" -> end)
    NDArray.invoke("slice_axis", Seq(array), range).head

  /** A new array, on the first part's device. */
  def join(parts: Seq[NDArray], axis: Int): NDArray =
    if parts.size == 1 then parts.head.copy()
    else ResourceScope.using():
      NDArray.concatenate(parts.map(_.asInContext(parts.head.context)), axis)
