package org.apache.mxnet

/** Makes the executors of one symbol on one set of devices. */
private[mxnet] final class Binding(symbol: Symbol, ctx: Context, group2ctx: Named[Context]):
  val argumentNames: IndexedSeq[String] = symbol.listArguments()
  val auxiliaryNames: IndexedSeq[String] = symbol.listAuxiliaryStates()
  val outputNames: IndexedSeq[String] = symbol.listOutputs()

  // The arguments that every binding function has in common.
  private val placement: Seq[Any] =
    val device = Context.orDefault(ctx)
    val (groups, devices) = Named.entries[Context](group2ctx).unzip
    Seq(
      device.deviceTypeid, device.deviceId,
      groups.size, groups, devices.map(_.deviceTypeid).toArray, devices.map(_.deviceId).toArray
    )

  def toArrays(
      args: PerName[NDArray],
      argsGrad: PerName[NDArray],
      gradReq: String | PerName[String],
      auxStates: PerName[NDArray],
      shared: Executor
  ): Executor =
    val arguments = complete("args", args, argumentNames)
    val states = complete("auxStates", auxStates, auxiliaryNames)
    val gradients = Named.inOrder[NDArray]("argsGrad", argsGrad, argumentNames).map(_.orNull)
    val codes = requests(gradReq).map(GradReq.code).zip(gradients).map: (code, gradient) =>
      if gradient == null then 0 else code
    val arrays = Seq[Any](arguments.size, arguments, gradients, codes.toArray, states.size, states)
    val created = Native.get("MXExecutorBindEX", (symbol +: placement ++: arrays :+ shared)*)
    new Executor(Handle(created.pointer, "MXExecutorFree"), this, arguments, gradients, states)

  def toNewArrays(
      gradReq: String | PerName[String],
      shapes: Named[Shape],
      dtypes: Named[DType]
  ): Executor =
    val (typed, types) = Named.entries[DType](dtypes).unzip
    val noStorageTypes = Seq[Any](0, null, null)
    val noSharing = Seq[Any](0, null, Out(-1), null, null, Out(), Out())
    val arguments = (symbol +: placement) ++ Seq(argumentNames.size, null, requests(gradReq)) ++
      described(shapes) ++ Seq(typed.size, typed, types.map(_.id).toArray) ++
      noStorageTypes ++ noSharing
    withOwnArrays("MXExecutorSimpleBindEx", arguments, null)

  def reshaped(
      original: Executor,
      partialShaping: Boolean,
      allowUpSizing: Boolean,
      shapes: Named[Shape]
  ): Executor =
    val flags = Seq(partialShaping, allowUpSizing).map(Native.flag)
    withOwnArrays("MXExecutorReshapeEx", flags ++ placement ++ described(shapes), original)

  private def withOwnArrays(function: String, leading: Seq[Any], shared: Executor): Executor =
    val count, auxCount = Out()
    val args, grads = Copied(_.pointers(count.int))
    val aux = Copied(_.pointers(auxCount.int))
    val created = Native.get(function, (leading ++ Seq(count, args, grads, auxCount, aux, shared))*)
    val executor = new Executor(
      Handle(created.pointer, "MXExecutorFree"),
      this,
      NDArray.adoptAll(args.value),
      NDArray.adoptAll(grads.value),
      NDArray.adoptAll(aux.value)
    )
    executor.own(executor.dependencies)
    executor

  private def described(shapes: Named[Shape]): Seq[Any] =
    val (names, values) = Named.entries[Shape](shapes).unzip
    val (sizes, starts) = Shape.flatten(values)
    Seq(names.size, names, sizes, starts)

  private def requests(gradReq: String | PerName[String]): Seq[String] = (gradReq: Any) match
    case forAll: String => argumentNames.map(_ => forAll)
    case each =>
      Named
        .inOrder[String]("gradReq", each.asInstanceOf[PerName[String]], argumentNames)
        .map(_.getOrElse("null"))

  private def complete(role: String, arrays: PerName[NDArray], names: Seq[String]) =
    val found = Named.inOrder[NDArray](role, arrays, names)
    val missing = names.zip(found).collect { case (name, None) => name }
    require(missing.isEmpty, s"$role lacks ${missing.mkString(", ")}")
    found.flatten
