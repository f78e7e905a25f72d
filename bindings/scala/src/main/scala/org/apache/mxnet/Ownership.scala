package org.apache.mxnet

import java.util.{Collections, IdentityHashMap, LinkedHashSet}
import scala.collection.mutable
import scala.jdk.CollectionConverters.*

// Who closes which resource. One lock guards all of it, and is never held while closing.
private object OwnershipLock

/** The resources of a scope, or the parts of the resource that `holder` stands for. */
private[mxnet] final class Owner(val holder: Option[Membership]):
  val members: LinkedHashSet[Membership] = LinkedHashSet()
  @volatile var isClosed: Boolean = false

  /** Closes them all, the newest first, even if some fail. */
  def close(): Unit =
    val resources = OwnershipLock.synchronized:
      isClosed = true
      members.reversed().asScala.toList.map(_.resource)
    val failures = resources.flatMap(resource => util.Try(resource.close()).failed.toOption)
    for first <- failures.headOption do
      failures.tail.filter(_ ne first).foreach(first.addSuppressed)
      throw first

/** A resource's place among the owners. Unlike an array, it is equal only to itself. */
private[mxnet] final class Membership(val resource: NativeResource):
  private var owner: Owner = null
  private var ownParts: Owner = null

  /** With no open owner, the resource is left to its user and the garbage collector. */
  def moveTo(next: Owner): Unit = OwnershipLock.synchronized:
    if owner != null then owner.members.remove(this)
    owner = if next == null || next.isClosed || resource.isDisposed then null else next
    if owner != null then owner.members.add(this)

  /** If closing `from` would close the resource, moves it, or the one of which it is a part. */
  def rescue(from: Owner, to: Owner): Unit = OwnershipLock.synchronized:
    if owner eq from then moveTo(to)
    else if owner != null then owner.holder.foreach(_.rescue(from, to))

  def parts: Owner = OwnershipLock.synchronized:
    if ownParts == null then ownParts = Owner(Some(this))
    ownParts

  def closeParts(): Unit = OwnershipLock.synchronized(Option(ownParts)).foreach(_.close())

/** Finds the resources in collections, arrays, tuples, options, case classes and batches. */
private[mxnet] object Reachable:
  def from(root: Any, beyond: NativeResource => Iterable[Any]): Seq[NativeResource] =
    val found = Seq.newBuilder[NativeResource]
    val seen = Collections.newSetFromMap(IdentityHashMap[Any, java.lang.Boolean]())
    val pending = mutable.Queue[Any](root)
    while pending.nonEmpty do
      pending.dequeue() match
        case null | _: Number | _: String => ()
        case value if !seen.add(value)    => ()
        case resource: NativeResource =>
          found += resource
          pending ++= beyond(resource)
        // Going through these would compute them, perhaps without end.
        case _: LazyList[?] | _: collection.View[?] | _: Range | _: DataPack => ()
        case batch: DataBatch               => pending.enqueue(batch.data, batch.label)
        case result: NDArrayFuncReturn      => pending ++= result.arr
        case items: Iterable[?]             => pending ++= items
        case items: Array[AnyRef]           => pending ++= items
        case items: java.util.Collection[?] => pending ++= items.asScala
        case items: java.util.Map[?, ?]     => pending ++= items.values.asScala
        case product: Product               => pending ++= product.productIterator
        case _                              => ()
    found.result()
