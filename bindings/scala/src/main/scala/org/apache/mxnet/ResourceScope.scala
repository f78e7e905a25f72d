package org.apache.mxnet

import scala.util.Using

/** Closes the resources that this thread makes from now until the scope is closed.
  *
  * {{{
  * val sum = ResourceScope.using() { NDArray.ones(2, 3) * 2 + 1 }  // Only `sum` is left.
  * }}}
  *
  * In Java, write `try (var scope = new ResourceScope()) { ... }`.
  */
final class ResourceScope extends AutoCloseable:
  private[mxnet] val owner = Owner(None)
  private val parent = ResourceScope.getCurrentScope
  ResourceScope.innermost.value = Some(this)

  /** Lets the resources in `result` outlive this scope: they join the enclosing one, if any. A part
    * of another resource, such as an executor's output, takes that resource along.
    */
  def moveToOuterScope[A](result: A): A =
    val outer = parent.flatMap(_.nearestOpen).map(_.owner).orNull
    for resource <- Reachable.from(result, _.dependencies) do
      resource.membership.rescue(owner, outer)
    result

  override def close(): Unit =
    try owner.close()
    finally ResourceScope.innermost.value = ResourceScope.getCurrentScope

  // Scopes may be closed out of order, or by another thread.
  private def nearestOpen: Option[ResourceScope] =
    if owner.isClosed then parent.flatMap(_.nearestOpen) else Some(this)

object ResourceScope:
  private val innermost = ThreadValue[Option[ResourceScope]](None)

  def getCurrentScope: Option[ResourceScope] = innermost.value.flatMap(_.nearestOpen)

  /** Runs `body` in `scope`, or in a new one, and closes that. The resources in the result survive,
    * also inside collections, arrays, tuples, options, case classes and batches.
    */
  def using[A](scope: ResourceScope = null)(body: => A): A =
    require(scope == null || !scope.owner.isClosed, "the scope has been closed")
    Using.resource(if scope == null then new ResourceScope else scope): entered =>
      innermost.during(Some(entered))(entered.moveToOuterScope(body))

  /** Runs `body` outside every scope, to make resources that must outlive the caller's. */
  def unscoped[A](body: => A): A = innermost.during(None)(body)
