package AI::MXNet::Gluon::Data::Dataset;

# Sequences of samples, where a sample is one value or a list of fields.

use v5.36;

use List::Util qw(min);

use AI::MXNet::Arguments qw(REQUIRED arguments code_of integer_of);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::Gluon::Data::Sampler;

use parent 'AI::MXNet::Configurable';

sub len ($self)   { return fail(ref($self) . ' must define len') }
sub at ($self, $) { return fail(ref($self) . ' must define at') }

# The default batch of these samples, if the data set can make it faster than one by one.
sub _batch ($, $) { return undef }

sub _position ($self, $index) {
    my $length = $self->len;
    fail("there is no sample $index among $length")
        if integer_of('the index', $index) < -$length || $index >= $length;
    return $index % $length;
}

sub _select ($self, @indices) {
    return bless { source => $self, indices => \@indices }, 'AI::MXNet::Gluon::Data::Selection';
}

sub sample ($self, $sampler) {
    return $self->_select(AI::MXNet::Gluon::Data::Sampler->_of(sampler => $sampler)->indices->@*);
}

sub filter ($self, $code) {
    $code = code_of('the filter', $code);
    return $self->_select(grep { my $index = $_; $code->($self->at($index)) } 0 .. $self->len - 1);
}

sub take ($self, $count) {
    return $self->_select(0 .. min($self->len, integer_of(count => $count, 0)) - 1);
}

sub shard ($self, $count, $index) {
    fail("there is no shard $index among $count")
        if integer_of(num_shards => $count, 1) <= integer_of(index => $index, 0);
    my ($size,  $longer) = (int($self->len / $count), $self->len % $count);
    my ($start, $stop)   = map { $_ * $size + min($_, $longer) } $index, $index + 1;
    return $self->_select($start .. $stop - 1);
}

sub transform ($self, @args) {
    my ($code, $is_lazy) = arguments(\@args, fn => REQUIRED, lazy => 1);
    my $mapped = bless { source => $self, code => code_of('the transform', $code) },
        'AI::MXNet::Gluon::Data::Mapped';
    return $mapped if $is_lazy;
    my @samples = map { $mapped->at($_) } 0 .. $self->len - 1;
    return AI::MXNet::Gluon::Data::SimpleDataset->new(\@samples);
}

sub transform_first ($self, $code, @args) {
    $code = code_of('the transform', $code);
    return $self->transform(sub ($first, @rest) { scalar $code->($first), @rest }, @args);
}

package AI::MXNet::Gluon::Data::Selection {
    use parent -norequire, 'AI::MXNet::Gluon::Data::Dataset';

    sub len ($self) { return scalar $self->{indices}->@* }

    sub _in_source ($self, $index) { return $self->{indices}[$self->_position($index)] }

    sub at ($self, $index) { return $self->{source}->at($self->_in_source($index)) }

    sub _batch ($self, $indices) {
        return $self->{source}->_batch([map { $self->_in_source($_) } @$indices]);
    }
}

package AI::MXNet::Gluon::Data::Mapped {
    use parent -norequire, 'AI::MXNet::Gluon::Data::Dataset';

    sub len ($self) { return $self->{source}->len }

    sub at ($self, $index) {
        my $sample = $self->{source}->at($index);
        my @fields = $self->{code}->(ref $sample eq 'ARRAY' ? @$sample : $sample);
        return @fields > 1 ? \@fields : $fields[0];
    }
}

package AI::MXNet::Gluon::Data::SimpleDataset {
    use AI::MXNet::Arguments qw(REQUIRED);
    use AI::MXNet::Error     qw(fail shown);

    use parent -norequire, 'AI::MXNet::Gluon::Data::Dataset';

    sub signature ($) { return (data => REQUIRED) }

    sub BUILD ($self) {
        fail("data is ${\ shown($self->{data})}; expected a list") if ref $self->{data} ne 'ARRAY';
        return;
    }

    sub len ($self)        { return scalar $self->{data}->@* }
    sub at ($self, $index) { return $self->{data}[$self->_position($index)] }
}

package AI::MXNet::Gluon::Data::ArrayDataset {
    use List::Util qw(all uniq);

    use AI::MXNet::Arguments qw(REQUIRED arguments);
    use AI::MXNet::Error     qw(fail shown);
    use AI::MXNet::NDArray;

    use parent -norequire, 'AI::MXNet::Gluon::Data::Dataset';

    sub new ($class, @columns) {
        @columns = grep { defined } arguments(\@columns, data => REQUIRED, label => undef)
            if grep { !ref || ref eq 'HASH' } @columns;
        return $class->SUPER::new->_join(@columns);
    }

    sub _join ($self, @columns) {
        @columns = map { _column($_, scalar @columns) } @columns;
        my @lengths = map { $_->len } @columns;
        fail("expected one or more arrays of one length, but got the lengths ${\ shown(\@lengths)}")
            if uniq(@lengths) != 1;
        @$self{qw(_columns _length)} = (\@columns, $lengths[0]);
        return $self;
    }

    sub _column ($source, $count) {
        return $source
            if $source isa AI::MXNet::NDArray || $source isa AI::MXNet::Gluon::Data::Dataset;
        return AI::MXNet::NDArray->array($source) if $source isa PDL;
        fail("got ${\ shown($source)}; expected an array, a list or a data set")
            if ref $source ne 'ARRAY';

        # Alone, a row of numbers would pass for a list of fields.
        return AI::MXNet::Gluon::Data::SimpleDataset->new(
            [map { $count == 1 && ref eq 'ARRAY' ? AI::MXNet::NDArray->array($_) : $_ } @$source]);
    }

    sub len ($self) { return $self->{_length} }

    sub _fields ($self, $pick) {
        my @fields = map { $pick->($_) } $self->{_columns}->@*;
        return @fields > 1 ? \@fields : $fields[0];
    }

    # The items of a vector have the shape [1], which would batch as a column.
    sub at ($self, $index) {
        $index = $self->_position($index);
        return $self->_fields(sub ($column) {
            my $item = $column->at($index);
            return $column isa AI::MXNet::NDArray && $column->ndim == 1 ? $item->asscalar : $item;
        });
    }

    sub _batch ($self, $indices) {
        return undef
            if !all { $_ isa AI::MXNet::NDArray && $_->stype eq 'default' } $self->{_columns}->@*;
        my $length = $self->{_length};
        $self->_position($_) for grep { !/\A[0-9]+\z/ || $_ >= $length } @$indices;
        my $rows = AI::MXNet::NDArray->array($indices, dtype => 'int64');
        return $self->_fields(sub ($column) {
            return $column->take($rows->as_in_context($column->context), mode => 'wrap');
        });
    }
}

1;
