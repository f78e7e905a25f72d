package org.apache.mxnet
package examples

import java.io.{IOException, UncheckedIOException}
import java.nio.file.FileAlreadyExistsException
import scopt.{DefaultOEffectSetup, OEffect, OParser}

/** A program with options, whose user's mistakes get a message instead of a stack trace. */
abstract class Example[Options](defaults: Options):
  protected def parser: OParser[?, Options]
  protected def run(options: Options): Unit

  final def main(args: Array[String]): Unit =
    System.setProperty("java.awt.headless", "true")
    System.setProperty("java.util.logging.SimpleFormatter.format", "%5$s%n")
    val status = exitStatus(args.toSeq)
    if status != 0 then sys.exit(status)

  /** Runs the program: 0 is success, 1 a failure, and 2 a wrong command line. */
  final def exitStatus(args: Seq[String]): Int =
    val (options, effects) = OParser.runParser(parser, args, defaults)
    // After --help there are still complaints about the arguments that are missing.
    val (shown, afterHelp) = effects.span(!_.isInstanceOf[OEffect.Terminate])
    OParser.runEffects(shown, new DefaultOEffectSetup {})
    if afterHelp.nonEmpty then 0 else options.fold(2)(attempt)

  private def attempt(options: Options): Int =
    try
      ResourceScope.using()(run(options))
      0
    catch
      case problem: (MXNetError | IllegalArgumentException) =>
        Console.err.println(s"error: ${problem.getMessage.stripPrefix("requirement failed: ")}")
        1
      case problem: FileAlreadyExistsException =>
        Console.err.println(s"error: ${problem.getFile} is a file; expected a folder")
        1
      case problem: (IOException | UncheckedIOException) =>
        Console.err.println(s"error: ${problem.getMessage} (${problem.getClass.getSimpleName})")
        1

  /** A check for an option's value. */
  protected final def positive(option: String)(value: Double): Either[String, Unit] =
    Either.cond(value > 0 && value.isFinite, (), s"--$option must be above 0")

  protected final def say(format: String, values: Any*): Unit =
    println(format.formatLocal(java.util.Locale.ROOT, values*))
