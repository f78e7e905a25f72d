package org.apache.mxnet

import java.lang.foreign.MemorySegment
import java.lang.ref.{Cleaner, Reference}
import java.util.concurrent.atomic.AtomicInteger

/** A resource that is one handle of the C API. */
abstract class NativeObject private[mxnet] (handle: Handle) extends NativeResource:
  private val cleanable = NativeObject.cleaner.register(this, handle)

  override protected def release(): Unit = cleanable.clean()

  /** Keeps the handle from being freed, even by another thread, until it is given back. */
  private[mxnet] final def borrow(): Handle =
    try if handle.tryBorrow() then handle else throw closedError
    finally Reference.reachabilityFence(this)

  /** For a call whose result lies in the handle's own memory. One thread at a time is let in. */
  private[mxnet] final def exclusively[A](body: => A): A = synchronized:
    val borrowed = borrow()
    try body
    finally borrowed.giveBack()

private object NativeObject:
  private val cleaner = Cleaner.create()

/** A pointer, which is freed once it is closed and the last call that uses it has returned.
  * `bytes` is the memory that it is known to hold.
  */
private[mxnet] final class Handle(val pointer: MemorySegment, free: String, bytes: Long = 0)
    extends Runnable:
  // Twice the number of borrowers, plus one while it is open.
  private val state = AtomicInteger(1)
  if bytes > 0 then MemoryPressure.add(bytes)

  def tryBorrow(): Boolean = state.getAndUpdate(n => if n % 2 == 1 then n + 2 else n) % 2 == 1

  def giveBack(): Unit = drop(2)

  /** Closes it. The cleaner runs this at most once. */
  override def run(): Unit = drop(1)

  private def drop(share: Int): Unit =
    if state.addAndGet(-share) == 0 then
      if bytes > 0 then MemoryPressure.remove(bytes)
      Native.call(free, pointer)

/** The collector cannot see native memory, so forgotten arrays could fill the machine before it
  * ran. This asks for a collection whenever their bytes have doubled, and grown by 256 MiB.
  */
private[mxnet] object MemoryPressure:
  private val LeastGrowth = 256L << 20
  private var live = 0L
  private var lowest = 0L // Since the last collection.

  def liveBytes: Long = synchronized(live)

  def add(bytes: Long): Unit =
    val isDue = synchronized:
      // Without the newest array, which is surely in use.
      val hasGrown = live - lowest > lowest.max(LeastGrowth)
      if hasGrown then lowest = live
      live += bytes
      hasGrown
    if isDue then System.gc()

  def remove(bytes: Long): Unit = synchronized:
    live -= bytes
    lowest = lowest.min(live)
