package org.apache.mxnet

import scala.annotation.varargs

/** The sizes of an array's axes, or any list of integers that an operator takes. */
final class Shape(dims: Iterable[Int]) extends Serializable:
  def this(dims: Int*) = this(dims: Iterable[Int])
  def this(dims: Array[Int]) = this(dims.toVector: Iterable[Int])

  val toVector: Vector[Int] = dims.toVector

  def apply(axis: Int): Int = toVector(axis)
  def get(axis: Int): Int = toVector(axis)
  def head: Int = toVector.head
  def length: Int = toVector.length
  def size: Int = length
  def toArray: Array[Int] = toVector.toArray
  def drop(count: Int): Shape = Shape(toVector.drop(count))
  def slice(from: Int, until: Int): Shape = Shape(toVector.slice(from, until))
  def ++(other: Shape): Shape = Shape(toVector ++ other.toVector)

  /** The number of elements. It is an error if an `Int` cannot hold that. */
  def product: Int =
    require(elementCount.isValidInt, s"the shape $this has more elements than an Int can count")
    elementCount.toInt

  def elementCount: Long = toVector.foldLeft(1L)((count, size) => Math.multiplyExact(count, size))

  override def equals(other: Any): Boolean = other match
    case shape: Shape => toVector == shape.toVector
    case _            => false

  override def hashCode: Int = toVector.hashCode
  override def toString: String = toVector.mkString("(", ",", ")")

object Shape:
  def apply(dims: Int*): Shape = new Shape(dims: Iterable[Int])
  def apply(dims: Iterable[Int]): Shape = new Shape(dims)
  def apply(dims: Array[Int]): Shape = new Shape(dims)

  /** `apply`, for Java. */
  @varargs def of(dims: Int*): Shape = new Shape(dims: Iterable[Int])

  /** Shapes as the C API takes them: all their sizes, and where each shape begins among those. */
  private[mxnet] def flatten(shapes: Seq[Shape]): (Array[Int], Array[Int]) =
    (shapes.flatMap(_.toVector).toArray, shapes.scanLeft(0)(_ + _.length).toArray)
