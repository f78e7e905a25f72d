use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Test::More;
use TestArrays;

use AI::MXNet::Files qw(read_bytes);

my $page = "$FindBin::Bin/../../../docs/perl.md";
plan skip_all => 'the manual comes only with the repository' if !-f $page;

my @programs = read_bytes($page) =~ /^```perl\n(.*?)^```$/msg;
cmp_ok scalar @programs, '>=', 2;
my $folder = tempdir(CLEANUP => 1);
for my $program (@programs) {
    my ($status, $text) = run_perl('-e', "chdir \$ARGV[0] or die;\n$program", $folder);
    is $status, 0 or diag $text;
}

done_testing;
