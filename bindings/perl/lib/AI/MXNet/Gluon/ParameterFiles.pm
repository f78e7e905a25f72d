package AI::MXNet::Gluon::ParameterFiles;

# Matches the arrays of a parameter file with parameters.

use v5.36;

use Exporter qw(import);

use AI::MXNet::Classes qw(one_of);
use AI::MXNet::Error   qw(fail);
use AI::MXNet::NDArray;

our @EXPORT_OK = qw(LOAD_OPTIONS assign brief_list read_arrays save_values untagged);

use constant LOAD_OPTIONS => (
    ctx => undef, allow_missing => 0, ignore_extra => 0, cast_dtype => 0, dtype_source => 'current',
);

use constant NAMES_SHOWN => 6;

sub brief_list (@names) {
    my @hidden = @names > NAMES_SHOWN ? splice @names, NAMES_SHOWN : ();
    my $shown  = join(', ', map { "'$_'" } @names) || 'none';
    return @hidden ? "$shown and ${\ scalar @hidden} more" : $shown;
}

sub read_arrays ($path) {
    my $arrays = AI::MXNet::NDArray->load($path);
    return $arrays if ref $arrays eq 'HASH';
    return @$arrays ? fail("$path is not a parameter file: its arrays have no names") : {};
}

# Without the arg: or aux: that exported models put before a name.
sub untagged ($name) { return $name =~ s/\A(?:arg|aux)://r }

sub save_values ($path, $params) {
    return AI::MXNet::NDArray->save($path, { map { $_ => $params->{$_}->_reduce } keys %$params });
}

# Gives each parameter the array of its name. After an error, none has changed.
sub assign ($params, $arrays, $source, $options) {
    one_of(dtype_source => $options->{dtype_source}, qw(current saved));
    my @saved   = sort keys %$arrays;
    my @matched = grep { $params->{$_} } @saved;
    my @extra   = grep { !$params->{$_} } @saved;

    # A shared parameter has several names, of which one is enough.
    my %is_found = map  { $params->{$_} => 1 } @matched;
    my @missing  = grep { !$is_found{ $params->{$_} } } sort keys %$params;
    fail("$source lacks ${\ brief_list(@missing)}; it has ${\ brief_list(@saved)}. "
        . 'allow_missing => 1 would load the rest')
        if @missing && !$options->{allow_missing};
    fail("$source has ${\ brief_list(@extra)}, for which there is no parameter among "
        . brief_list(sort keys %$params) . '. ignore_extra => 1 would load the rest')
        if @extra && !$options->{ignore_extra};
    for my $name (@matched) {
        my $obstacle = $params->{$name}->_obstacle($arrays->{$name}, $options) // next;
        fail("cannot load $source: the parameter '${\ $params->{$name}->name}' $obstacle");
    }
    $params->{$_}->_load($arrays->{$_}, $options) for @matched;
    return;
}

1;
