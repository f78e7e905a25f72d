package org.apache.mxnet

import scala.collection.immutable.VectorMap
import scala.collection.mutable

/** Applies an optimizer to weights. It owns their states, in whichever scope those are made. */
final class Updater(val optimizer: Optimizer) extends MXKVStoreUpdater with NativeResource:
  require(optimizer != null, "the optimizer is null")
  private val states = mutable.Map.empty[Int, AnyRef]
  // From a file. They wait for their weight, which decides a state's form and device.
  private val loaded = mutable.Map.empty[Int, Seq[NDArray]]
  private val kind = optimizer.getClass.getName

  /** Takes one step on the weight `key`. */
  override def update(key: Int, grad: NDArray, weight: NDArray): Unit = synchronized:
    requireOpen()
    ResourceScope.using():
      optimizer.update(key, weight, grad, states.getOrElseUpdate(key, newState(key, weight)))

  private def newState(key: Int, weight: NDArray): AnyRef =
    val state = optimizer.createState(key, weight)
    for saved <- loaded.get(key) do
      requireFit(key, saved, state)
      saved.lazyZip(arraysOf(state)).foreach(_.copyTo(_).waitToRead())
      loaded.remove(key).foreach(_.foreach(_.close()))
    own(state)

  /** Writes the states and the counts of updates, as a file of arrays that `NDArray.load` reads. */
  def saveStates(fname: String): Unit = synchronized:
    requireOpen()
    ResourceScope.using():
      val all = loaded.toMap ++ states.view.mapValues(arraysOf)
      val entries = all.toSeq.sortBy(_._1).flatMap: (key, arrays) =>
        val count = NDArray.array(Array(optimizer.indexUpdateCount.getOrElse(key, 0)), Shape(1))
        (count +: arrays).zipWithIndex.map((array, part) => s"$kind:$key:$part" -> array)
      NDArray.save(fname, VectorMap.from(entries))

  /** Goes on from what `saveStates` wrote for an optimizer of the same class. */
  def loadStates(fname: String): Unit = loadStates(fname, None)

  /** With `weights`, it makes sure that the file is theirs before it changes anything. */
  private[mxnet] def loadStates(fname: String, weights: Option[Seq[NDArray]]): Unit = synchronized:
    requireOpen()
    ResourceScope.using():
      val saved = read(fname)
      for known <- weights; (key, arrays) <- saved do
        if !known.indices.contains(key) then
          throw MXNetError(s"$fname has a state for weight $key, but there are ${known.size}")
        ResourceScope.using()(requireFit(key, arrays.tail, optimizer.createState(key, known(key))))
      optimizer.restoreCounts(saved.map((key, arrays) => key -> arrays.head.toIntArray.head))
      (states.values.flatMap(arraysOf) ++ loaded.values.flatten).foreach(_.close())
      states.clear()
      loaded.clear()
      for (key, arrays) <- saved do loaded(key) = own(arrays.tail)

  // For each weight, its count and then the arrays of its state.
  private def read(fname: String): Map[Int, Seq[NDArray]] =
    def refuse(problem: String) = throw MXNetError(s"$fname $problem")
    val entries = NDArray.load2Map(fname).toSeq.map:
      case (Updater.Entry(`kind`, key, part), array) => (key.toInt, part.toInt, array)
      case (Updater.Entry(other, _, _), _) => refuse(s"holds the states of $other, not of $kind")
      case (name, _)                       => refuse(s"holds $name, which is no optimizer's state")
    entries.groupBy(_._1).map: (key, parts) =>
      if parts.map(_._2) != parts.indices || parts.head._3.size != 1 then
        refuse(s"has an incomplete state for weight $key")
      key -> parts.map(_._3)

  private def requireFit(key: Int, saved: Seq[NDArray], state: AnyRef): Unit =
    def shapes(arrays: Seq[NDArray]) = arrays.map(_.shape).mkString("[", ", ", "]")
    val (found, wanted) = (shapes(saved), shapes(arraysOf(state)))
    if found != wanted then
      throw MXNetError(s"the saved state of weight $key has the shapes $found; expected $wanted")

  private def arraysOf(state: AnyRef): Seq[NDArray] =
    Reachable.from(state, _ => Nil).collect { case array: NDArray => array }

private object Updater:
  private val Entry = """(.+):(-?\d{1,10}):(\d{1,4})""".r
