use v5.36;

use ExtUtils::MakeMaker 6.64;

WriteMakefile(
    NAME               => 'AI::MXNet',
    VERSION_FROM       => 'lib/AI/MXNet.pm',
    ABSTRACT_FROM      => 'lib/AI/MXNet.pm',
    LICENSE            => 'apache_2_0',
    MIN_PERL_VERSION   => '5.036',
    CONFIGURE_REQUIRES => { 'ExtUtils::MakeMaker' => '6.64' },
    PREREQ_PM          => { 'FFI::Platypus' => '2.00', 'PDL' => '2.064' },
    TEST_REQUIRES      => { 'Test::Pod' => '1.41', 'Test::Pod::Coverage' => '1.08' },
);
