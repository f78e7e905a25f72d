use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use ExtUtils::Manifest qw(fullcheck);
use Test::More;
use Test::Pod;
use Test::Pod::Coverage;

use AI::MXNet;
use AI::MXNet::Files qw(read_bytes);

chdir "$FindBin::Bin/.." or die $!;

subtest 'MANIFEST lists every file' => sub {
    is_deeply [fullcheck], [[], []];
};

subtest 'the POD is well formed' => sub {
    pod_file_ok($_) for all_pod_files('lib', 'examples');
};

subtest 'a module with POD is public, and documents every method' => sub {
    for my $module (all_modules('lib')) {
        my $path = 'lib/' . $module =~ s{::}{/}gr;
        pod_coverage_ok($module, { also_private => [qr/\A[A-Z]+(?:_|\z)/] })
            if -f "$path.pod" || read_bytes("$path.pm") =~ /^=head1/m;
    }
};

subtest 'the signatures are those of the C headers' => sub {
    my @headers = glob '../../include/mxnet/c_api/*.h'
        or plan skip_all => 'the headers come only with the repository';
    my $text     = join '', map { read_bytes($_) =~ s/MXNET_DEFAULT\(\w+\)//gr } @headers;
    my %declared = $text =~ /^int (\w+)\((.*?)\);/msg;
    my %scalar   = qw(int int unsigned uint32 uint32_t uint32 int64_t sint64 dim_t sint64
        uint64_t uint64 size_t size_t bool bool);

    # Any pointer may be passed as an address, and bytes as a string.
    my $fits = sub ($parameter, $type) {
        my ($base, $stars) = $parameter =~ s/\bconst\b//gr =~ /\A\s*(\w+)\s*(\**)/;
        my $depth = length $stars;
        ($base, $depth) = ('void', $depth + 1) if !$scalar{$base} && $base !~ /\A(?:char|void)\z/;
        return $type eq 'opaque' ? $depth >= 1 : $type eq 'opaque*' ? $depth >= 2
            : $type eq 'string'  ? $depth == 1 && !$scalar{$base}
            : $type eq 'string*' ? $depth == 2 && $base eq 'char'
            : $type eq ($scalar{$base} // '') . '*' x $depth;
    };
    for my $name (sort keys %AI::MXNet::Native::Signatures::OF) {
        my $types      = $AI::MXNet::Native::Signatures::OF{$name};
        my @parameters = grep { $_ ne 'void' } split /,/, $declared{$name};
        my @misfits    = grep { !$fits->($parameters[$_], $types->[$_]) } keys @$types;
        is_deeply [scalar @$types, @misfits], [scalar @parameters], $name;
    }
};

done_testing;
