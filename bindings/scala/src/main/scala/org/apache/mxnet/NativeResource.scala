package org.apache.mxnet

import java.util.concurrent.atomic.AtomicBoolean

/** Something that holds native memory. It is freed by `close`, or with the [[ResourceScope]] in
  * which it was made, or else once the garbage collector finds it unreachable. Using it after that
  * throws an `IllegalStateException`.
  */
trait NativeResource extends AutoCloseable:
  private val closed = AtomicBoolean()
  private[mxnet] final val membership: Membership = Membership(this)
  ResourceScope.getCurrentScope.foreach(scope => membership.moveTo(scope.owner))

  final def isDisposed: Boolean = closed.get

  /** Frees this and what it owns. Any thread may call it, any number of times. */
  final override def close(): Unit =
    if !closed.getAndSet(true) then
      membership.moveTo(null)
      try release()
      finally membership.closeParts()

  /** The same as `close`. */
  def dispose(): Unit = close()

  /** Called once, by `close`. */
  protected def release(): Unit = ()

  /** Resources that this needs and does not own. They leave a scope along with it. */
  protected[mxnet] def dependencies: Iterable[NativeResource] = Nil

  /** Takes the resources in `parts` out of their scope, to be closed with this instead. */
  protected[mxnet] final def own[A](parts: A): A =
    for part <- Reachable.from(parts, _ => Nil) do part.membership.moveTo(membership.parts)
    parts

  protected[mxnet] final def requireOpen(): Unit = if isDisposed then throw closedError

  private[mxnet] final def closedError: IllegalStateException = IllegalStateException(
    s"this ${getClass.getSimpleName} has been closed, by itself or with its scope or owner"
  )

/** A resource that only gives another its Java form, and owns it. Java cannot extend the trait. */
abstract class JavaForm[A <: NativeResource](resource: A) extends NativeResource:
  protected final val model: A = own(resource)
