package org.apache.mxnet

import scala.jdk.CollectionConverters.*

/** A map of Scala's or of Java's. */
type Named[A] = collection.Map[String, A] | java.util.Map[String, ? <: A]

/** A value for each of some names: by name, or in their order. */
type PerName[A] = Named[A] | collection.Seq[A] | Array[A] | java.util.List[A]

private[mxnet] object Named:
  /** Null has none. */
  def entries[A](values: Named[A]): Seq[(String, A)] = (values: Any) match
    case null                      => Nil
    case map: collection.Map[?, ?] => map.toSeq.asInstanceOf[Seq[(String, A)]]
    case map: java.util.Map[?, ?]  => map.asScala.toSeq.asInstanceOf[Seq[(String, A)]]
    case other => throw IllegalArgumentException(s"got a ${other.getClass.getName}; expected a map")

  /** The value of each name, where it has one. `role` is for errors. */
  def inOrder[A](role: String, values: PerName[A], names: Seq[String]): IndexedSeq[Option[A]] =
    def listed(items: collection.Seq[?]) =
      require(
        items.size == names.size,
        s"$role has ${items.size} entries; expected ${names.size}: ${names.mkString(", ")}"
      )
      items.map(item => Option(item.asInstanceOf[A])).toIndexedSeq
    (values: Any) match
      case items: collection.Seq[?] => listed(items)
      case items: Array[?]          => listed(items.toSeq)
      case items: java.util.List[?] => listed(items.asScala)
      case map =>
        val byName = entries[A](map.asInstanceOf[Named[A]]).toMap
        names.map(byName.get(_).filter(_ != null)).toIndexedSeq
