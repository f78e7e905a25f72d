package org.apache.mxnet

import java.lang.foreign.MemorySegment
import java.lang.foreign.ValueLayout.{JAVA_BOOLEAN, JAVA_BYTE, JAVA_INT, JAVA_LONG}

/** A C function's result. `initial` is what C finds there: an `Int`, or any kind of pointer. */
private[mxnet] sealed class Out(val initial: Any = null):
  val cell: MemorySegment = MemorySegment.ofArray(new Array[Long](1))

  def int: Int = cell.get(JAVA_INT, 0)
  def long: Long = cell.get(JAVA_LONG, 0)
  def boolean: Boolean = cell.get(JAVA_BOOLEAN, 0)
  def pointer: MemorySegment = MemorySegment.ofAddress(long)
  def isNull: Boolean = long == 0

/** A result that points to a list or a string of the library's, which is copied inside the call.
  *
  * The library keeps such memory for each system thread, until that calls the function again. A
  * virtual thread leaves its system thread to others at any lock, so `copy` must take none.
  */
private[mxnet] final class Copied[A](copy: Lent => A, initial: Any = null) extends Out(initial):
  private var copied = Option.empty[A]

  def value: A = copied.get
  def take(): Unit = copied = Some(copy(Lent(pointer)))

/** Memory of the library's. */
private[mxnet] final class Lent(pointer: MemorySegment):
  def isNull: Boolean = pointer.address == 0
  def string: String = if isNull then null else pointer.reinterpret(Long.MaxValue).getString(0)
  def bytes(count: Long): Array[Byte] = pointer.reinterpret(count).toArray(JAVA_BYTE)
  def ints(count: Int): Array[Int] = pointer.reinterpret(4L * count).toArray(JAVA_INT)
  def longs(count: Int): Array[Long] = pointer.reinterpret(8L * count).toArray(JAVA_LONG)
  def strings(count: Int): IndexedSeq[String] = pointers(count).map(Lent(_).string)

  def pointers(count: Int): IndexedSeq[MemorySegment] =
    longs(count).toIndexedSeq.map(MemorySegment.ofAddress)
