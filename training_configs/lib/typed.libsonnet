// What a reasoner needs to make use of the `links` graph.
function(reasoner)
  if reasoner == 'bfr' then { update: 'typed', return_pass: true }
  else if reasoner == 'gat' then { update: 'typed' }
  else {}
