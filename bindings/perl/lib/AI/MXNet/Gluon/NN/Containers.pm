package AI::MXNet::Gluon::NN::Containers;

# Blocks made of other blocks, or of a function.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED code_of);
use AI::MXNet::Classes   qw(add_constructors);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::Gluon::HybridBlock;

add_constructors('AI::MXNet::Gluon::NN', qw(Sequential HybridSequential Lambda HybridLambda));

# What the two sequential blocks share: the interface of a list.
package AI::MXNet::Gluon::NN::Chain {
    use AI::MXNet::Arguments qw(integer_of);
    use AI::MXNet::Error     qw(fail);

    use overload '@{}' => sub ($self, @) { $self->children }, fallback => 1;

    sub add ($self, @blocks) {
        $self->register_child($_) for map { ref eq 'ARRAY' ? @$_ : $_ } @blocks;
        return $self;
    }

    sub len ($self) { return scalar $self->children->@* }

    sub at ($self, $index) {
        return $self->children->[integer_of('the index', $index)]
            // fail("there is no block $index among the ${\ $self->len} of ${\ $self->name}");
    }

    sub _chain ($self, @inputs) {
        @inputs = $_->call(@inputs) for $self->children->@*;
        return @inputs;
    }
}

package AI::MXNet::Gluon::NN::Sequential {
    use parent -norequire, qw(AI::MXNet::Gluon::NN::Chain AI::MXNet::Gluon::Block);

    sub forward ($self, @inputs) { return $self->_chain(@inputs) }
}

package AI::MXNet::Gluon::NN::HybridSequential {
    use parent -norequire, qw(AI::MXNet::Gluon::NN::Chain AI::MXNet::Gluon::HybridBlock);

    sub hybrid_forward ($self, $, @inputs) { return $self->_chain(@inputs) }
}

my @LAMBDA = (function => REQUIRED);

my $check_function = sub ($function) {
    return code_of(function => $function) if ref $function;
    return AI::MXNet::NDArray->can($function) || fail("there is no operator '$function'");
};

package AI::MXNet::Gluon::NN::Lambda {
    use parent -norequire, 'AI::MXNet::Gluon::Block';

    sub signature ($) { return @LAMBDA }
    sub BUILD ($self) { return $check_function->($self->{function}) }

    sub forward ($self, @inputs) {
        my $function = $self->{function};
        return ref $function ? $function->(@inputs) : AI::MXNet::NDArray->$function(@inputs);
    }
}

package AI::MXNet::Gluon::NN::HybridLambda {
    use parent -norequire, 'AI::MXNet::Gluon::HybridBlock';

    sub signature ($) { return @LAMBDA }
    sub BUILD ($self) { return $check_function->($self->{function}) }

    sub hybrid_forward ($self, $F, @inputs) {
        my $function = $self->{function};
        return ref $function ? $function->($F, @inputs) : $F->$function(@inputs);
    }
}

1;
