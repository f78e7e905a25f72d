package AI::MXNet::Types;

# Dtypes, storage types, gradient requests and shapes, between Perl's spelling and the C API's.

use v5.36;

use Exporter qw(import);

use AI::MXNet::Arguments qw(as_list choice_of integer_of);
use AI::MXNet::Native    qw(c_names);

our @EXPORT_OK = qw(
    dtype_code dtype_name is_dtype stype_code grad_req_code
    shape_of shape_text same_shape packed_shapes
);

my %DTYPE_CODE = (
    float32 => 0, float64 => 1, float16 => 2, uint8 => 3, int32 => 4, int8 => 5, int64 => 6,
    bool    => 7, bfloat16 => 12,
);
my %STYPE_CODE    = (default => 0, row_sparse => 1, csr => 2);
my %GRAD_REQ_CODE = (null    => 0, write      => 1, add => 3);
my %DTYPE_NAME    = reverse %DTYPE_CODE;

sub dtype_code ($name)    { return choice_of('dtype',    $name, \%DTYPE_CODE) }
sub stype_code ($name)    { return choice_of('stype',    $name, \%STYPE_CODE) }
sub grad_req_code ($name) { return choice_of('grad_req', $name, \%GRAD_REQ_CODE) }
sub dtype_name ($code)    { return $DTYPE_NAME{$code} }
sub is_dtype ($name)      { return exists $DTYPE_CODE{$name} }

# A new array of sizes, from an array of them or from one.
sub shape_of ($shape, $role = 'the shape') {
    return [map { integer_of("a size in $role", $_) } as_list($shape)];
}

sub shape_text ($shape)        { return '[' . join(', ', @$shape) . ']' }
sub same_shape ($left, $right) { return "@$left" eq "@$right" }

# The names of a hash of shapes, all their sizes in a row, and where each one's begin and end.
sub packed_shapes ($shapes) {
    my @names = sort grep { defined $shapes->{$_} } keys %$shapes;
    my (@sizes, @bounds);
    for my $name (@names) {
        push @bounds, scalar @sizes;
        push @sizes,  shape_of($shapes->{$name}, "the shape of $name")->@*;
    }
    return c_names(@names), \@sizes, [@bounds, scalar @sizes];
}

1;
