package org.apache.mxnet

import org.junit.jupiter.api.Test

class KVStoreTest extends Checks:
  private def updater(body: (Int, NDArray, NDArray) => Unit) = new MXKVStoreUpdater:
    override def update(key: Int, recv: NDArray, local: NDArray): Unit = body(key, recv, local)
    override def dispose(): Unit = ()

  private def pulled(store: KVStore, key: KVStore.Key) =
    val out = NDArray.empty(1)
    store.pull(key, out)
    out

  @Test def aPushStoresTheSum(): Unit =
    val store = KVStore.create()
    same((store.`type`, store.rank, store.numWorkers), ("local", 0, 1))
    store.init(3, vector(100))
    store.push(3, Array(vector(1), vector(2).copyTo(Context.cpu(1))))
    holds(pulled(store, 3), 3)
    refuses("1 arrays for 2 keys")(store.push(Array(3, 3), Array(vector(1))))
    fails[MXNetError]("44")(store.push(44, vector(1)))

  @Test def anUpdaterKnowsEachKeyByANumberOfItsOwn(): Unit =
    val store = KVStore.create()
    val names = Array("7", "weight", "1")
    store.init(names, names.map(_ => vector(100)))
    store.setUpdater(updater((key, recv, local) => local += recv * key))
    store.push(names, names.map(_ => vector(2)))
    holds(NDArray.concatenate(names.toSeq.map(pulled(store, _))), 114, 102, 104)

  @Test def anUpdatersExceptionReachesThePush(): Unit =
    val store = KVStore.create()
    store.init(0, vector(1))
    store.setUpdater(updater((_, _, local) => local += vector(1, 2, 3)))
    fails[MXNetError]("broadcast_add")(store.push(0, vector(1)))
    store.setUpdater(updater((_, recv, local) => local += recv))
    store.push(0, vector(1))
    holds(pulled(store, 0), 2)

  @Test def anUpdaterMayCloseTheStore(): Unit =
    val store = KVStore.create()
    store.init(Array(0, 1), Array(vector(1), vector(1)))
    store.setUpdater(updater((_, _, _) => store.close()))
    store.push(Array(0, 1), Array(vector(1), vector(1)))
    fails[IllegalStateException]("closed")(pulled(store, 0))

  @Test def aStoreTakesItsUpdaterOutOfAScope(): Unit =
    val store = ResourceScope.using():
      val made = KVStore.create()
      made.setUpdater(Optimizer.getUpdater(optimizer.SGD(learningRate = 1)))
      made
    store.init(0, vector(5))
    store.push(0, vector(2))
    holds(pulled(store, 0), 3)

  @Test def someRowsOfASparseValue(): Unit =
    val store = KVStore.create()
    store.init("table", (counting(3, 1) + 1).toSparse())
    val out = SparseNDArray.zeros(SparseFormat.ROW_SPARSE, Shape(3, 1))
    store.rowSparsePull("table", out, NDArray.array(Array(2L), Shape(1)))
    holds(out, 0, 0, 3)
    store.pull("table", out)
    holds(out, 1, 2, 3)
