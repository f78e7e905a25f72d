package org.apache.mxnet

import scala.collection.mutable

/** Names the nodes that are given no name, as Python does: `fullyconnected0`, and so on. */
class NameManager:
  private val counts = mutable.Map.empty[String, Int]

  /** `name` if there is one, or else `hint` followed by its next number. */
  def get(name: Option[String], hint: String): String = name.filter(_.nonEmpty).getOrElse:
    synchronized:
      val number = counts.getOrElse(hint, 0)
      counts(hint) = number + 1
      s"$hint$number"

  /** Names the nodes that this thread makes in `body`. */
  def withScope[A](body: => A): A = NameManager.innermost.during(this)(body)

object NameManager:
  private val innermost = ThreadValue(new NameManager)

  def current: NameManager = innermost.value

/** Attributes for every symbol that is made in a block of code. Inner scopes win. */
final class AttrScope(attr: Map[String, String] = Map.empty):
  /** The scope's attributes, with those given added or put in their place. */
  def get(userDefinedAttr: Option[Map[String, String]]): Map[String, String] =
    attr ++ userDefinedAttr.getOrElse(Map.empty)

  def withScope[A](body: => A): A =
    AttrScope.innermost.during(new AttrScope(AttrScope.current.get(Some(attr))))(body)

object AttrScope:
  private val innermost = ThreadValue(new AttrScope(Map.empty))

  def current: AttrScope = innermost.value
