package org.apache.mxnet

import java.lang.foreign.MemorySegment
import java.lang.foreign.ValueLayout.{ADDRESS, JAVA_INT}
import scala.collection.mutable
import scala.util.Using

/** Merges what is pushed to a [[KVStore]] into what is stored there. */
trait MXKVStoreUpdater:
  /** Changes `local` in place, from the sum `recv`. The store closes both afterwards. */
  def update(key: Int, recv: NDArray, local: NDArray): Unit

  /** Frees the updater's state. */
  def dispose(): Unit

/** Arrays under keys, which sums what several devices push. Its keys are all integers or all
  * strings. Where a method takes several keys, a key comes once for each device.
  */
final class KVStore private (handle: Handle) extends NativeObject(handle):
  import KVStore.{Key, Keys}

  private var updater: MXKVStoreUpdater = null
  private var optimizing = Option.empty[Updater]
  private val numbers = mutable.Map.empty[String, Int]
  private val takenNumbers = mutable.Set.empty[Int]

  def init(key: Key, value: NDArray): Unit = init(KVStore.repeat(key, 1), Array(value))

  def init(keys: Keys, values: Array[NDArray]): Unit = exclusively:
    call("MXKVStoreInit", keys, values)
    keys match
      case names: Array[String] => names.foreach(number)
      case _                    => ()

  // An updater knows keys by number: the one that a name spells, or else its place among the names.
  private def number(name: String): Unit =
    val candidates = name.toIntOption.iterator ++ Iterator.from(numbers.size)
    numbers(name) = candidates.find(takenNumbers.add).get

  /** Gives the sum of the values to the updater, or without one stores it. */
  def push(keys: Key | Keys, values: NDArray | Array[NDArray], priority: Int): Unit = exclusively:
    val byNumber = receive(_.asInstanceOf[Integer].intValue)
    val byName = receive(key => numbers(Lent(key.asInstanceOf[MemorySegment]).string))
    KVStore.numbered.during(byNumber):
      KVStore.named.during(byName)(call("MXKVStorePush", keys, values, priority))

  def push(keys: Key | Keys, values: NDArray | Array[NDArray]): Unit = push(keys, values, 0)

  /** Copies the stored values into `outs`. */
  def pull(keys: Key | Keys, outs: NDArray | Array[NDArray], priority: Int): Unit =
    exclusively(call("MXKVStorePullWithSparse", keys, outs, priority, false))

  def pull(keys: Key | Keys, outs: NDArray | Array[NDArray]): Unit = pull(keys, outs, 0)

  /** Copies only the rows `rowIds` of a row-sparse value into `out`. */
  def rowSparsePull(key: Key, out: SparseNDArray, rowIds: NDArray, priority: Int = 0): Unit =
    exclusively(call("MXKVStorePullRowSparse", key, out, Seq(rowIds), priority))

  private def call(
      function: String,
      keys: Key | Keys,
      values: NDArray | Array[NDArray],
      rest: Any*
  ): Unit =
    val arrays = values match
      case one: NDArray         => Seq(one)
      case many: Array[NDArray] => many.toSeq
    val (name, count, list) = KVStore.repeat(keys, arrays.size) match
      case integers: Array[Int] => (function, integers.length, integers: Any)
      case names: Array[String] => (function + "Ex", names.length, names.toSeq: Any)
    require(count == arrays.size, s"got ${arrays.size} arrays for $count keys")
    Native.call(name, (Seq(this, count, list, arrays) ++ rest)*)

  /** `push` calls it, and throws what it throws. It stays the caller's to dispose of. */
  def setUpdater(updater: MXKVStoreUpdater): Unit = exclusively:
    require(updater != null, "the updater is null")
    require(
      !`type`.contains("async") || numWorkers == 1,
      "an asynchronous store would call its updater after the JVM has ended"
    )
    Native.call(
      "MXKVStoreSetUpdaterEx", this, KVStore.numbered.pointer, KVStore.named.pointer, null
    )
    this.updater = updater
    optimizing.foreach(_.close())
    optimizing = None

  /** Has `push` step the stored weights along the pushed gradients. The store keeps the states. */
  def setOptimizer(optimizer: Optimizer): Unit = exclusively:
    val chosen = own(Optimizer.getUpdater(optimizer))
    setUpdater(chosen)
    optimizing = Some(chosen)

  def saveOptimizerStates(fname: String): Unit = exclusively(ownUpdater.saveStates(fname))
  def loadOptimizerStates(fname: String): Unit = exclusively(ownUpdater.loadStates(fname))

  private def ownUpdater: Updater =
    optimizing.getOrElse(throw IllegalStateException("there are no states; call setOptimizer"))

  override protected[mxnet] def dependencies: Iterable[NativeResource] =
    Option(updater).collect { case resource: NativeResource => resource }

  private def receive(keyOf: AnyRef => Int)(arguments: Array[AnyRef]): Unit =
    def array(index: Int) =
      NDArray.adopt(arguments(index).asInstanceOf[MemorySegment], isNewMemory = false)
    Using.resources(array(1), array(2))(updater.update(keyOf(arguments(0)), _, _))

  def `type`: String = exclusively(Native.read("MXKVStoreGetType", this)(_.string))
  def rank: Int = Native.get("MXKVStoreGetRank", this).int
  def numWorkers: Int = Native.get("MXKVStoreGetGroupSize", this).int

  /** Waits for every worker. */
  def barrier(): Unit = exclusively(Native.call("MXKVStoreBarrier", this))

object KVStore:
  type Key = Int | String
  type Keys = Array[Int] | Array[String]

  private lazy val numbered = Upcall(JAVA_INT, ADDRESS, ADDRESS, ADDRESS)
  private lazy val named = Upcall(ADDRESS, ADDRESS, ADDRESS, ADDRESS)

  /** `name` is the kind of store, such as "local", "device" or "dist_sync". */
  def create(name: String): KVStore =
    new KVStore(Handle(Native.get("MXKVStoreCreate", name).pointer, "MXKVStoreFree"))

  def create(): KVStore = create("local")

  private def repeat(keys: Key | Keys, count: Int): Keys = keys match
    case key: Int             => Array.fill(count)(key)
    case key: String          => Array.fill(count)(key)
    case integers: Array[Int] => integers
    case names: Array[String] => names
