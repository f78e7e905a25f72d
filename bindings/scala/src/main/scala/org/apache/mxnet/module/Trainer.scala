package org.apache.mxnet
package module

import scala.collection.mutable

/** Steps weights that have a copy on each device. Only the first copy is optimized, and the others
  * follow it, so that saved states suit any number of devices.
  */
private[module] final class Trainer(optimizer: Optimizer, kvstore: String, devices: Int)
    extends NativeResource:
  require(kvstore != null || devices == 1, "several contexts need a kvstore to sum their gradients")
  val updater: Updater = own(Updater(optimizer))
  private val store = Option(kvstore).map(kind => own(KVStore.create(kind))).orNull
  private val keys = mutable.Set.empty[Int]
  require(
    store == null || !store.`type`.contains("async"),
    s"a module needs the sums of a synchronous store, not $kvstore"
  )

  /** How many processes' gradients a step sums. */
  val workers: Int = if store == null then 1 else store.numWorkers

  /** Gives every worker the first one's weights. Each has a copy on each device. */
  def share(weights: Seq[Seq[NDArray]]): Unit = if workers > 1 then
    store.init(weights.indices.toArray, weights.map(_.head).toArray)
    keys ++= weights.indices
    for (copies, index) <- weights.zipWithIndex do store.pull(index, copies.toArray)

  /** A weight without gradients stays as it is. */
  def step(grads: Seq[Seq[NDArray]], weights: Seq[Seq[NDArray]]): Unit = ResourceScope.using():
    val trained = grads.indices.filter(grads(_).nonEmpty)
    val sums = if devices * workers == 1 then trained.map(grads(_).head) else sum(trained, grads)
    for (index, total) <- trained.zip(sums) do
      updater.update(index, total, weights(index).head)
      weights(index).tail.foreach(weights(index).head.copyTo)

  // In one push, so that the gradients travel together.
  private def sum(trained: Seq[Int], grads: Seq[Seq[NDArray]]): Seq[NDArray] =
    for index <- trained if keys.add(index) do store.init(index, grads(index).head)
    // Not in the first gradient's own array, to which gradReq "add" would go on adding.
    val sums = trained.map(grads(_).head).map(g => NDArray.empty(g.shape, g.context, g.dtype))
    val repeated = trained.flatMap(index => grads(index).map(_ => index))
    store.push(repeated.toArray, trained.flatMap(grads).toArray)
    store.pull(trained.toArray, sums.toArray)
    sums
