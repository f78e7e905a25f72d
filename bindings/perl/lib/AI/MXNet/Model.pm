package AI::MXNet::Model;

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(integer_of);
use AI::MXNet::Context;
use AI::MXNet::Error qw(fail shown);
use AI::MXNet::NDArray;
use AI::MXNet::Predictor;
use AI::MXNet::Symbol;

sub _epoch_path ($, $prefix, $epoch, $extension = 'params') {
    return sprintf '%s-%04d.%s', $prefix, integer_of('epoch', $epoch, 0), $extension;
}

sub _write_params ($, $path, $args, $states) {
    my %arrays;
    for my ($tag, $params) (arg => $args, aux => $states // {}) {
        fail("${tag}_params is ${\ shown($params)}; expected a hash") if ref $params ne 'HASH';
        for my ($name, $array) (%$params) {
            AI::MXNet::NDArray->_handles_of($name, $array);
            $arrays{"$tag:$name"} = $array->as_in_context(AI::MXNet::Context->new('cpu'));
        }
    }
    return AI::MXNet::NDArray->save($path, \%arrays);
}

sub _read_params ($, $path) {
    my $arrays = AI::MXNet::NDArray->load($path);
    my %tagged = (arg => {}, aux => {});
    fail("$path: its arrays have no names; expected a checkpoint")
        if ref $arrays eq 'ARRAY' && @$arrays;
    for my $key (ref $arrays eq 'HASH' ? sort keys %$arrays : ()) {
        my ($tag, $name) = $key =~ /\A(arg|aux):(.*)\z/s
            or fail("$path: the name '$key' lacks 'arg:' or 'aux:', so it is not a checkpoint");
        $tagged{$tag}{$name} = $arrays->{$key};
    }
    return @tagged{qw(arg aux)};
}

# The parameters go first: theirs is the save that may fail, and earlier epochs need the symbol.
sub save_checkpoint ($class, $prefix, $epoch, $symbol, $args, $states = {}) {
    AI::MXNet::Symbol->_handles_of('the symbol', $symbol // ());
    $class->_write_params($class->_epoch_path($prefix, $epoch), $args, $states);
    $symbol->save("$prefix-symbol.json") if defined $symbol;
    return;
}

sub load_checkpoint ($class, $prefix, $epoch) {
    return AI::MXNet::Symbol->load("$prefix-symbol.json"),
        $class->_read_params($class->_epoch_path($prefix, $epoch));
}

sub Predictor ($, @args) { return AI::MXNet::Predictor->new(@args) }

1;

__END__

=head1 NAME

AI::MXNet::Model - checkpoints

=head1 SYNOPSIS

    mx->model->save_checkpoint('model', 3, $symbol, $arg_params, $aux_params);
    my ($symbol, $arg_params, $aux_params) = mx->model->load_checkpoint('model', 3);

=head1 CLASS METHODS

C<< mx->model >> is this class.

=head2 save_checkpoint, load_checkpoint

A checkpoint is a graph in F<PREFIX-symbol.json>, and two hashes of arrays in F<PREFIX-0003.params>.
Every language reads and writes the same files.

=head2 Predictor

A new L<AI::MXNet::Predictor>.

=cut
