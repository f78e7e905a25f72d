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

  /** A weight without gradients stays as it is. */
  def step(index: Int, grads: Seq[NDArray], weights: Seq[NDArray]): Unit = if grads.nonEmpty then
    if devices == 1 then updater.update(index, grads.head, weights.head)
    else ResourceScope.using():
      if keys.add(index) then store.init(index, grads.head)
      // Not in the first gradient's own array, to which gradReq "add" would go on adding.
      val sum = NDArray.empty(grads.head.shape, grads.head.context, grads.head.dtype)
      store.push(index, grads.toArray)
      store.pull(index, sum)
      updater.update(index, sum, weights.head)
      weights.tail.foreach(weights.head.copyTo)
