version: "3.1"

nlu:
- intent: greet
  examples: |
    - hello
    - hi
    - good morning
    - good afternoon
    - good evening
    - hello, how are you?
    - hello again
    - greetings

- intent: goodbye
  examples: |
    - goodbye
    - bye
    - see you later
    - see you tomorrow
    - until next time
    - I have to go
    - that is all for today
    - goodbye, have a good day

- intent: thank
  examples: |
    - thanks
    - thank you
    - thank you very much
    - many thanks
    - thanks for your help
    - you are very kind
    - thanks for the information

- intent: affirm
  examples: |
    - yes
    - yes please
    - of course
    - correct
    - exactly
    - perfect
    - yes, that is right

- intent: deny
  examples: |
    - no
    - no thanks
    - not now
    - not today
    - never
    - no, nothing more
    - I am not interested

- intent: rent_bike
  examples: |
    - I want to rent a bicycle
    - I need a bicycle
    - can I reserve a bicycle?
    - I would like to make a reservation
    - I want to rent a bicycle in [Madrid](city)
    - I need a bicycle in [Valencia](city) tomorrow
    - do you have bicycles in [London](city)?
    - reserve a bicycle in [Paris](city), please
    - I am in [Bilbao](city) and I need a bicycle
    - can I rent a bicycle in [Rome](city) this afternoon?
    - I want an [electric](bike) bicycle
    - I want to rent an [electric](bike) bicycle in [Barcelona](city)
    - is there an [electric](bike) bicycle available in [Lisbon](city)?
    - I need a [mountain](bike) bicycle for the weekend
    - reserve a [mountain](bike) bicycle in [Granada](city)
    - I am looking for a [folding](bike) bicycle
    - can I rent a [folding](bike) bicycle in [Berlin](city)?
    - I would like a [portable](bike) bicycle for my trip

- intent: inform
  examples: |
    - in [Madrid](city)
    - in [Barcelona](city), please
    - [Valencia](city)
    - [Paris](city)
    - I am in [Granada](city)
    - the city is [Bilbao](city)
    - here in [London](city)
    - [electric](bike)
    - an [electric](bike) one
    - I prefer the [electric](bike) bicycle
    - a [mountain](bike) bicycle
    - I prefer the [mountain](bike) bicycle
    - [folding](bike), please
    - the [portable](bike) one

- intent: report_problem
  examples: |
    - my bicycle is broken
    - I have a problem with my bicycle
    - the bicycle does not work
    - the [brake](part) does not work
    - the [brake](part) is broken
    - the [chain](part) is broken
    - I have a problem with the [chain](part)
    - the [wheel](part) makes a strange noise
    - there is a hole in the [wheel](part)
    - the [battery](part) is empty
    - the [battery](part) does not work
    - I had an accident

# Stories and responses know only the first name of each kind.
- synonym: folding
  examples: |
    - portable

- lookup: city
  examples: |
    - Madrid
    - Barcelona
    - Valencia
    - Granada
    - Bilbao
    - Lisbon
    - London
    - Paris
    - Rome
    - Berlin
