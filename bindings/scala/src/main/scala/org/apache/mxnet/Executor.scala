package org.apache.mxnet

import java.lang.foreign.MemorySegment
import java.lang.foreign.ValueLayout.ADDRESS
import scala.collection.immutable.VectorMap
import scala.util.Using

/** Sees each value of a forward pass. The array is closed when `invoke` returns. */
trait MXMonitorCallback:
  def invoke(name: String, array: NDArray): Unit

/** A symbol bound to the arrays that it reads and writes, by `Symbol.bind` or `Symbol.simpleBind`.
  * Threads that share one take turns.
  */
final class Executor private[mxnet] (
    handle: Handle,
    binding: Binding,
    arguments: IndexedSeq[NDArray],
    gradients: IndexedSeq[NDArray],
    states: IndexedSeq[NDArray]
) extends NativeObject(handle):
  private var results = fetchOutputs()
  // Until the first run, an output whose shape depends on the data is empty.
  private val isRenewed = results.map(_.shape.elementCount == 0)
  private var monitor: MXMonitorCallback = null

  /** The executor's own arrays, which each run overwrites. One whose shape depends on the data is
    * closed by the next run, and replaced.
    */
  def outputs: Array[NDArray] = synchronized(results.toArray)

  def argArrays: Array[NDArray] = arguments.toArray
  def auxArrays: Array[NDArray] = states.toArray

  /** For each argument, with null where there is no gradient. */
  def gradArrays: Array[NDArray] = gradients.toArray

  lazy val argDict: Map[String, NDArray] = byName(binding.argumentNames, arguments)
  lazy val auxDict: Map[String, NDArray] = byName(binding.auxiliaryNames, states)

  /** Only for the arguments that have a gradient. */
  lazy val gradDict: Map[String, NDArray] = byName(binding.argumentNames, gradients)

  def outputDict: Map[String, NDArray] = byName(binding.outputNames, outputs.toSeq)

  private def byName(names: Seq[String], arrays: Seq[NDArray]): Map[String, NDArray] =
    for name <- names.diff(names.distinct) do
      throw IllegalArgumentException(s"the name $name is used more than once")
    VectorMap.from(names.zip(arrays).filter(_._2 != null))

  /** Copies `inputs` into the arguments of their names, and runs the graph. */
  def forward(isTrain: Boolean, inputs: (String, NDArray)*): Unit = exclusively:
    copyAll(matched("argument", inputs, argDict, allowExtra = false))
    Executor.monitoring.during(report):
      Native.call("MXExecutorForward", this, Native.flag(isTrain))
    if isRenewed.contains(true) then
      results = results.lazyZip(fetchOutputs()).lazyZip(isRenewed).map: (old, fresh, renews) =>
        (if renews then old else fresh).close()
        if renews then fresh else old

  def forward(isTrain: Boolean): Unit = forward(isTrain, Seq.empty[(String, NDArray)]*)
  def forward(): Unit = forward(false)

  /** Computes the gradients of the last forward pass. An output without one gets ones. */
  def backward(outGrads: Array[NDArray]): Unit =
    exclusively(Native.call("MXExecutorBackward", this, outGrads.length, outGrads.toSeq))

  def backward(outGrad: NDArray): Unit = backward(Array(outGrad))
  def backward(): Unit = backward(Array.empty[NDArray])

  /** Copies arrays into the arguments and states of the same names, or none if one does not fit. */
  def copyParamsFrom(
      argParams: Named[NDArray],
      auxParams: Named[NDArray] = null,
      allowExtraParams: Boolean = false
  ): Unit = exclusively:
    copyAll(
      matched("argument", Named.entries[NDArray](argParams), argDict, allowExtraParams) ++
        matched("auxiliary state", Named.entries[NDArray](auxParams), auxDict, allowExtraParams)
    )

  private def matched(
      kind: String,
      sources: Seq[(String, NDArray)],
      targets: Map[String, NDArray],
      allowExtra: Boolean
  ): Seq[(NDArray, NDArray)] = sources.flatMap: (name, source) =>
    require(allowExtra || targets.contains(name), s"the symbol has no $kind $name")
    for target <- targets.get(name) yield
      require(
        source.shape == target.shape,
        s"$name has the shape ${source.shape}; it was bound with ${target.shape}"
      )
      source -> target

  private def copyAll(pairs: Seq[(NDArray, NDArray)]): Unit =
    for (source, target) <- pairs do source.copyTo(target)

  /** An executor for the input shapes in `kwargs`, whose arrays share memory with this one's.
    * `partialShaping` lets other arrays change shape too, and `allowUpSizing` lets them grow.
    */
  def reshape(
      partialShaping: Boolean = false,
      allowUpSizing: Boolean = false,
      kwargs: Named[Shape]
  ): Executor = exclusively(binding.reshaped(this, partialShaping, allowUpSizing, kwargs))

  /** Has `forward` show each operator's outputs to `callback`, and throw what that throws. */
  def setMonitorCallback(callback: MXMonitorCallback): Unit = exclusively:
    require(callback != null, "the callback is null")
    Native.call("MXExecutorSetMonitorCallback", this, Executor.monitoring.pointer, null)
    monitor = callback

  private def report(arguments: Array[AnyRef]): Unit =
    val array = NDArray.adopt(arguments(1).asInstanceOf[MemorySegment], isNewMemory = false)
    Using.resource(array):
      monitor.invoke(Lent(arguments(0).asInstanceOf[MemorySegment]).string, _)

  /** A listing of the bound graph. */
  def debugStr: String = exclusively(Native.read("MXExecutorPrint", this)(_.string))

  override protected[mxnet] def dependencies: Iterable[NativeResource] =
    (arguments ++ gradients ++ states).filter(_ != null)

  private def fetchOutputs(): IndexedSeq[NDArray] =
    own(NDArray.adoptAll(Native.getPointers("MXExecutorOutputs", this)))

private object Executor:
  private lazy val monitoring = Upcall(ADDRESS, ADDRESS, ADDRESS)
