package org.apache.mxnet

import org.junit.jupiter.api.{AfterEach, BeforeEach}
import org.junit.jupiter.api.Assertions.{assertArrayEquals, assertEquals, assertThrows, assertTrue}
import scala.reflect.{ClassTag, classTag}

/** Runs each test in a scope of its own. */
abstract class Checks:
  private var scope: ResourceScope = null

  @BeforeEach def openScope(): Unit = scope = ResourceScope()
  @AfterEach def closeScope(): Unit = scope.close()

  def vector(values: Float*): NDArray = NDArray.array(values.toArray, Shape(values.size))

  /** 0, 1, 2 and so on. */
  def counting(dims: Int*): NDArray = NDArray.arange(dims.product.toDouble).reshape(Shape(dims))

  def same(actual: Any, expected: Any): Unit = assertEquals(expected, actual)

  def holds(array: NDArray, values: Float*): Unit =
    assertArrayEquals(values.toArray, array.toArray, 1e-5f)

  def fails[E <: Throwable: ClassTag](messagePart: String)(body: => Any): Unit =
    val failure = assertThrows(classTag[E].runtimeClass.asInstanceOf[Class[E]], () => body: Unit)
    assertTrue(failure.getMessage.contains(messagePart), failure.getMessage)

  def refuses(messagePart: String)(body: => Any): Unit =
    fails[IllegalArgumentException](messagePart)(body)
