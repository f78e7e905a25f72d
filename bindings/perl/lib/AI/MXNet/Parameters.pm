package AI::MXNet::Parameters;

# What the library says of an operator or an iterator, and Perl values as the text that it takes.

use v5.36;
use experimental qw(for_list);

use Exporter     qw(import);
use Scalar::Util qw(looks_like_number);

use AI::MXNet::Arguments qw(plain_scalar);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Native    qw(native strings_at);

our @EXPORT_OK = qw(describe help_text parameter_texts value_text);

# Gives a hash of `name`, `doc`, the arguments' `names` in order, and their `types` and `docs`.
sub describe ($function, $handle, @more) {
    native($function, $handle, \my ($name, $doc, $count, $names, $types, $docs), @more);
    my %description = (name => $name, doc => $doc, names => [strings_at($names, $count)]);
    $description{types}->@{ $description{names}->@* } = strings_at($types, $count);
    $description{docs}->@{ $description{names}->@* }  = strings_at($docs,  $count);
    return \%description;
}

sub help_text ($description) {
    my ($names, $types, $docs) = @$description{qw(names types docs)};
    return join '', "$description->{name}: $description->{doc}\n",
        map { "  $_ ($types->{$_}): $docs->{$_}\n" } @$names;
}

# As Python writes it, so that both languages save the same graph.
sub value_text ($role, $value) {
    return 'None' if !defined $value;
    if (ref $value eq 'ARRAY') {
        my $items = join ', ', map { value_text($role, $_) } @$value;
        return @$value == 1 ? "($items,)" : "($items)";
    }
    $value = plain_scalar($value isa PDL && $value->nelem == 1 ? $value->squeeze : $value);
    if (ref $value) {
        return "$value" if overload::Method($value, '""') && !$value->can('dims')
            && !$value->isa('AI::MXNet::Native::Handle');
        fail("$role is ${\ shown($value)}; expected a number, a string or a list of numbers");
    }

    # Perl prints 15 digits, which may not read back as the same number.
    my $text = "$value";
    return looks_like_number($value) && $text != $value ? sprintf('%.17g', $value) : $text;
}

# An undef is None where a parameter has that value, and otherwise leaves it to its default. An
# unknown name is passed on all the same, for the library to refuse.
sub parameter_texts ($description, $values) {
    my %texts;
    for my ($name, $value) (%$values) {
        my $type = $description->{types}{$name} // '';
        if (!defined $value) {
            my $is_passed_on = $type ? $type =~ /\A(?:\{None|[^,<]* or None)/ : $name !~ /\A__/;
            $texts{$name} = 'None' if $is_passed_on;
        }
        elsif (rindex($type, 'boolean', 0) == 0 && plain_scalar($value) =~ /\A[01]?\z/) {
            $texts{$name} = $value ? 'True' : 'False';
        }
        else {
            $texts{$name} = value_text("$description->{name}: $name", $value);
        }
    }
    return \%texts;
}

1;
