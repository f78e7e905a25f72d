package org.apache.mxnet
package infer

import java.io.IOException
import java.nio.charset.CharacterCodingException
import java.nio.file.{Files, Path}
import scala.jdk.CollectionConverters.*

/** The names of a model's classes. Without a file, a class goes by its number. */
private[infer] final class Synset private (file: Option[Path]):
  private val names = file.map(Synset.read)

  def apply(id: Int): String = names.fold(id.toString): known =>
    require(id < known.size, s"the model found class $id, but ${file.get} names ${known.size}")
    known(id)

  def requireSize(classes: Int): Unit = for known <- names do
    require(known.size == classes, s"${file.get} has ${known.size} names for $classes classes")

private[infer] object Synset:
  /** From the file `chosen`, or else from synset.txt beside the model if it is there. */
  def of(modelPathPrefix: String, chosen: Option[String]): Synset =
    val beside = Path.of(Model.symbolPath(modelPathPrefix)).resolveSibling("synset.txt")
    new Synset(chosen.map(Path.of(_)).orElse(Option.when(Files.exists(beside))(beside)))

  private def read(file: Path): IndexedSeq[String] =
    def refuse(problem: String) = throw IllegalArgumentException(s"$file $problem")
    val text =
      try Files.readString(file)
      catch
        case _: CharacterCodingException => refuse("is not UTF-8 text; save it as that")
        case cause: IOException => refuse(s"cannot be read (${cause.getClass.getSimpleName})")
    // UTF-16 without a byte order mark can pass for UTF-8.
    if text.contains('\u0000') then refuse("is not UTF-8 text; save it as that")
    val names =
      text.stripPrefix("\uFEFF").stripTrailing.lines.iterator.asScala.map(_.strip).toVector
    if names.isEmpty then refuse("is empty; expected a class's name on each line")
    // It may stand for a class or for nothing, and a wrong guess would shift all later names.
    if names.contains("") then refuse(s"has no name on line ${names.indexOf("") + 1}")
    names
