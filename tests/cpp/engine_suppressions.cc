// The engine starts an OpenMP team, and ThreadSanitizer cannot see how that runtime orders its own
// threads. No test runs its own code in the team.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_suppressions() { return "called_from_lib:libgomp.so\n"; }
