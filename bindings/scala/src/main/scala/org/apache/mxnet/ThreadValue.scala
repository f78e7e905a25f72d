package org.apache.mxnet

/** A setting of which each thread has its own, and which a block of code may replace. */
private[mxnet] final class ThreadValue[A](initial: => A):
  private val local = ThreadLocal.withInitial[A](() => initial)

  def value: A = local.get
  def value_=(replacement: A): Unit = local.set(replacement)

  def during[B](replacement: A)(body: => B): B =
    val previous = value
    value = replacement
    try body
    finally value = previous
